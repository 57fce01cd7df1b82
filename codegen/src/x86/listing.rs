//! Disassembles code for people.

use std::fmt::{self, Write};

use iced_x86::{Decoder, DecoderOptions, FastFormatter};

use crate::Code;

pub fn listing(code: &Code) -> Result<String, fmt::Error> {
    let (mut text, mut formatter) = (String::new(), FastFormatter::new());
    let options = formatter.options_mut();
    options.set_space_after_operand_separator(true);
    options.set_use_hex_prefix(true);
    options.set_uppercase_hex(false);
    for symbol in &code.symbols {
        writeln!(text, "{}:", symbol.name)?;
        let bytes = &code.bytes[symbol.range.start as usize..symbol.range.end as usize];
        let mut last_line = None;
        for instruction in Decoder::with_ip(64, bytes, symbol.range.start.into(), DecoderOptions::NONE) {
            let mut words = String::new();
            formatter.format(&instruction, &mut words);
            let line = code.location(instruction.ip32()).map(|loc| loc.line);
            write!(text, "{:6x}  ", instruction.ip())?;
            match line.filter(|_| line != last_line) {
                Some(line) => writeln!(text, "{words:56} ; line {line}"),
                None => writeln!(text, "{words}"),
            }?;
            last_line = line.or(last_line);
        }
    }
    Ok(text)
}
