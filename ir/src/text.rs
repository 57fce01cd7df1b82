//! The text form, for people and for tests.

use std::fmt::{self, Display, Formatter};

use crate::{
    Access, Func, Function, Hint, Inst, Module, Op, PrimaryMap, Type, Unit, Value, ValueRange, fold,
};

impl Display for Type {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{}{}", lower(self.scalar), if self.wide { "xN" } else { "" })
    }
}

impl Display for Access {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{}.{}", lower(self.space), lower(self.mem))?;
        let flags = [(self.volatile, "volatile"), (self.masked, "masked"), (self.streaming, "streaming")];
        flags.iter().filter(|(on, _)| *on).try_for_each(|(_, name)| write!(f, ".{name}"))?;
        if self.offset != 0 { write!(f, " {:+}", self.offset) } else { Ok(()) }
    }
}

impl Display for Function {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(f, "{}({}) {{", self.name, self.definitions(self.params()))?;
        self.write_region(f, self.body(), 1)?;
        writeln!(f, "}}")
    }
}

impl Display for Module {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        for (global, data) in &self.globals {
            writeln!(f, "{global} = {} {}, {} bytes", lower(data.space), data.name, data.size)?;
        }
        write_functions(f, &self.functions)
    }
}

impl Display for Unit {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write_functions(f, &self.functions)
    }
}

fn write_functions(f: &mut Formatter, functions: &PrimaryMap<Func, Function>) -> fmt::Result {
    functions.iter().try_for_each(|(func, function)| write!(f, "{func} = {function}"))
}

fn lower(name: impl fmt::Debug) -> String {
    format!("{name:?}").to_lowercase()
}

fn list<T: Display>(items: impl Iterator<Item = T>) -> String {
    items.map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

fn number(ty: Type, bits: u64) -> String {
    match ty {
        _ if ty.is_bool() => (bits == 1).to_string(),
        _ if ty.is_int() => ty.signed(bits).to_string(),
        _ if ty.bits() == 32 => format!("{:?}", f32::from_bits(bits as u32)),
        _ => format!("{:?}", fold::read(ty, bits)),
    }
}

impl Function {
    fn definitions(&self, values: ValueRange) -> String {
        list(values.iter().map(|value| format!("{value}: {}", self.ty(value))))
    }

    /// Constants are written where they are used.
    fn operand(&self, value: Value) -> String {
        let ty = self.ty(value);
        match self.def(value) {
            Some((Op::Const(bits), _)) => number(ty, bits),
            Some((Op::Undef, _)) => "undef".into(),
            Some((Op::Lanes(pattern), _)) => {
                format!("[{}]", list(self.patterns[pattern].iter().map(|&n| number(ty, n))))
            }
            _ => value.to_string(),
        }
    }

    fn mnemonic(&self, op: Op) -> String {
        match op {
            Op::Unary(op) => lower(op),
            Op::Binary(op) => lower(op),
            Op::Compare(op) => lower(op),
            Op::Convert(op) => lower(op),
            Op::Load(access) => format!("load {access}"),
            Op::Store(access) => format!("store {access}"),
            Op::Atomic(atomic, access) => format!("atomic {} {access}", lower(atomic)),
            Op::Alloca { size, .. } => format!("alloca {size}"),
            Op::Shuffle(pattern) => {
                format!("shuffle [{}]", list(self.patterns[pattern].iter().map(|&n| n as i64)))
            }
            Op::Block(label) => format!("{label}: block"),
            Op::If(label) => format!("{label}: if"),
            Op::Loop(label) => {
                format!("{label}: loop ({}) from", self.definitions(self.constructs[label].params))
            }
            Op::Break(Function::BODY) => "return".into(),
            Op::Break(label) => format!("break {label}"),
            Op::Continue(_) => "continue".into(),
            _ => lower(op),
        }
    }

    fn write_region(&self, f: &mut Formatter, region: &[Inst], depth: usize) -> fmt::Result {
        let indent = "  ".repeat(depth);
        for &inst in region {
            let (op, results) = (self.op(inst), self.results(inst));
            if matches!(op, Op::Const(_) | Op::Undef | Op::Lanes(_)) {
                continue;
            }
            let assigned = if results.is_empty() { String::new() } else { self.definitions(results) + " = " };
            let operands = list(self.args(inst).iter().map(|&arg| self.operand(arg)));
            write!(f, "{}", format!("{indent}{assigned}{} {operands}", self.mnemonic(op)).trim_end())?;
            if let Some(label) = op.construct() {
                let construct = &self.constructs[label];
                let hint = if construct.hint == Hint::None {
                    String::new()
                } else {
                    format!(" {}", lower(construct.hint))
                };
                writeln!(f, "{hint} {{")?;
                self.write_region(f, &construct.regions[0], depth + 1)?;
                let is_guard = construct.breaks == construct.regions[1] && results.is_empty();
                if !construct.regions[1].is_empty() && !is_guard {
                    writeln!(f, "{indent}}} else {{")?;
                    self.write_region(f, &construct.regions[1], depth + 1)?;
                }
                write!(f, "{indent}}}")?;
            }
            writeln!(f)?;
        }
        Ok(())
    }
}
