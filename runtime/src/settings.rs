//! The driver's settings. Each has a variable, `FERROCL_` and its name in capitals; see docs/settings.md.

use std::env;
use std::num::NonZero;

use bytesize::ByteSize;
use ferrocl_builtins::constants::MAX_WORK_GROUP_SIZE;
use ferrocl_codegen::{BackendError, named_target};

#[derive(Clone, Debug)]
pub struct Settings {
    /// `None` is the default for the CPU.
    pub backend: Option<String>,
    /// Runs one work-item at a time.
    pub scalar: bool,
    /// `None` is one for each CPU that the process may use.
    pub threads: Option<NonZero<u16>>,
    pub log: bool,
    pub cache: bool,
    pub cache_size: u64,
    /// Whether kernels are compiled for their very arguments. `None` is once they have run long enough.
    pub hot: Option<bool>,
    pub check: bool,
    /// Whether the checker also looks for NaNs and infinities.
    pub check_nan: bool,
    /// Builds every program as `-g` does.
    pub debug: bool,
    /// The global id of the only work-item that gdb's breakpoints see.
    pub debug_item: Option<[i64; 3]>,
    /// Names kernels for `perf`.
    pub perf: bool,
    pub as_gpu: bool,
    pub max_work_group_size: usize,
    pub local_mem_size: u64,
}

impl Default for Settings {
    fn default() -> Self {
        Settings {
            backend: None,
            scalar: false,
            threads: None,
            log: false,
            cache: true,
            cache_size: 512 << 20,
            hot: None,
            check: false,
            check_nan: false,
            debug: false,
            debug_item: None,
            perf: ferrocl_debug::perf::is_parent(),
            as_gpu: false,
            max_work_group_size: MAX_WORK_GROUP_SIZE as usize,
            local_mem_size: 256 << 10,
        }
    }
}

struct Setting {
    name: &'static str,
    /// Whether a context may have its own value. The others describe the device.
    per_context: bool,
    /// The values that it takes, in words.
    takes: &'static str,
    set: fn(&mut Settings, &str) -> Option<()>,
}

macro_rules! settings {
    ($($name:literal, $per_context:literal, $takes:expr, $field:ident = $parse:expr;)*) => {
        &[$(Setting {
            name: $name,
            per_context: $per_context,
            takes: $takes,
            set: |settings, text| {
                let parse: fn(&str) -> Option<_> = $parse;
                parse(text).map(|value| settings.$field = value)
            },
        }),*]
    };
}

const SWITCH: &str = "0 or 1";

const SETTINGS: &[Setting] = settings! {
    "backend", true, "cranelift, avx2 or avx512", backend = |text| backend(text).map(Some);
    "width", true, "1 or auto", scalar = |text| ["1", "auto"].contains(&text).then_some(text == "1");
    "threads", true, "a number from 1 to 65535", threads = |text| text.parse().ok().map(Some);
    "log", true, SWITCH, log = switch;
    "cache", true, SWITCH, cache = switch;
    "cache_size", true, "a size such as 100MiB", cache_size = size;
    "hot", true, "0, 1 or auto", hot = |text| if text == "auto" { Some(None) } else { switch(text).map(Some) };
    "check", false, SWITCH, check = switch;
    "check_nan", false, SWITCH, check_nan = switch;
    "debug", true, SWITCH, debug = switch;
    "debug_item", false, "a global id such as 5 or 5,2", debug_item = |text| ferrocl_debug::gdb::parse_item(text).map(Some);
    "perf", true, SWITCH, perf = switch;
    "as_gpu", false, SWITCH, as_gpu = switch;
    "max_work_group_size", false, "a number from 1 to 4096",
        max_work_group_size = |text| text.parse().ok().filter(|items| (1..=MAX_WORK_GROUP_SIZE as usize).contains(items));
    "local_mem_size", false, "a size from 1KiB to 64MiB",
        local_mem_size = |text| size(text).filter(|bytes| (1 << 10..=64 << 20).contains(bytes));
};

fn backend(text: &str) -> Option<String> {
    (!matches!(named_target(text), Err(BackendError::Unknown(_)))).then(|| text.to_owned())
}

fn switch(text: &str) -> Option<bool> {
    match text {
        "1" | "on" | "true" | "yes" => Some(true),
        "0" | "off" | "false" | "no" => Some(false),
        _ => None,
    }
}

fn size(text: &str) -> Option<u64> {
    text.parse::<ByteSize>().ok().map(|size| size.as_u64())
}

impl Setting {
    fn apply(&self, settings: &mut Settings, label: &str, text: &str) -> Result<(), String> {
        (self.set)(settings, &text.trim().to_lowercase())
            .ok_or_else(|| format!("{label} is {text:?}, but must be {}", self.takes))
    }
}

impl Settings {
    /// Reads the variables. An empty one counts as unset.
    pub(crate) fn read_environment(&mut self) -> Result<(), String> {
        SETTINGS.iter().try_for_each(|setting| {
            let variable = format!("FERROCL_{}", setting.name.to_uppercase());
            let text = env::var_os(&variable).filter(|text| !text.is_empty());
            text.map_or(Ok(()), |text| setting.apply(self, &variable, &text.to_string_lossy()))
        })
    }

    /// Reads a context's own settings, such as `backend=avx2 cache=0`.
    pub(crate) fn read_overrides(&mut self, text: &str) -> Result<(), String> {
        text.split_whitespace().try_for_each(|pair| {
            let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
            let setting = SETTINGS.iter().find(|setting| setting.name == name && setting.per_context);
            setting.ok_or_else(|| format!("a context has no setting {name:?}"))?.apply(self, name, value)
        })
    }
}
