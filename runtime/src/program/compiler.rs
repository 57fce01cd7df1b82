//! Drives the front end, and gathers its log.

use std::sync::Arc;

use ferrocl_debug::gdb;
use ferrocl_frontend::{Object, Options, Outcome, Source};

use super::{Binary, BinaryKind, Executable, seal};
use crate::threads::workspace::run_compiler;
use crate::{Settings, device};

/// What a program has in memory beside its binary.
#[derive(Clone, Default)]
pub struct Product {
    /// The checked form of a compiled object or a library, which saves the linker from parsing it again.
    pub objects: Vec<Arc<Object>>,
    pub executable: Option<Arc<Executable>>,
}

impl Drop for Product {
    /// Syntax trees nest as deeply as their source, so even freeing them needs the compiler's stack.
    fn drop(&mut self) {
        if !self.objects.is_empty() {
            let _ = run_compiler(|| {
                self.objects.clear();
                Ok(())
            });
        }
    }
}

/// Each step gives `None` once it has logged why it failed.
pub struct Compiler<'a> {
    settings: &'a Settings,
    /// The step was given `-g`.
    debug: bool,
    log: String,
}

impl Compiler<'_> {
    /// Gives what `work` made, and the log.
    pub fn run<T>(
        settings: &Settings,
        options: &Options,
        work: impl FnOnce(&mut Compiler) -> Option<T>,
    ) -> (Option<T>, String) {
        let mut compiler = Compiler { settings, debug: options.debug, log: String::new() };
        let made = run_compiler(|| Ok(work(&mut compiler)));
        (compiler.note(made).flatten(), compiler.log)
    }

    fn take<T>(&mut self, outcome: Outcome<T>) -> Option<T> {
        self.log += &outcome.log;
        outcome.value
    }

    fn note<T>(&mut self, result: crate::Result<T>) -> Option<T> {
        result.inspect_err(|error| self.log += &format!("error: {}\n", error.reason)).ok()
    }

    pub fn compile(
        &mut self,
        text: &[u8],
        headers: &[(&str, &[u8])],
        options: &Options,
    ) -> Option<Arc<Object>> {
        let features = &[&device::extensions(), device::FEATURES].concat();
        self.take(ferrocl_frontend::compile(&Source { name: "<source>", text, headers, features }, options))
            .map(Arc::new)
    }

    pub fn restore(&mut self, binary: &Binary) -> Option<Vec<Arc<Object>>> {
        binary.units.iter().map(|unit| self.take(ferrocl_frontend::restore(unit)).map(Arc::new)).collect()
    }

    /// Makes a binary of the objects, and links them if it is to be an executable.
    pub fn package(&mut self, objects: Vec<Arc<Object>>, kind: BinaryKind) -> Option<(Binary, Product)> {
        let binary = Binary { kind, units: objects.iter().map(|object| object.unit().clone()).collect() };
        if kind != BinaryKind::Executable {
            return Some((binary, Product { objects, executable: None }));
        }
        let module = self.take(ferrocl_frontend::link_as(
            &objects.iter().map(Arc::as_ref).collect::<Vec<_>>(),
            self.settings.check,
        ))?;
        let mut executable = self.note(Executable::new(module, seal::hash(&binary)))?;
        executable.flushes_denormals = objects.iter().all(|object| object.options().denormals_are_zero);
        let is_for_gdb =
            self.debug || self.settings.debug || objects.iter().any(|object| object.options().debug);
        if is_for_gdb && !self.settings.check {
            let program = gdb::Program::new(&executable.module, self.settings.debug_item);
            executable.debug = Some(self.note(program.map_err(Into::into))?);
        }
        Some((binary, Product { objects: Vec::new(), executable: Some(Arc::new(executable)) }))
    }
}

#[test]
fn a_panic_is_a_failed_build_whose_log_blames_ferrocl() {
    let (made, log) = Compiler::run::<()>(&Settings::default(), &Options::default(), |_| {
        panic!("no such {}", String::from("type"))
    });
    assert_eq!((made, &*log), (None, "error: internal error, which is a bug in Ferrocl: no such type\n"));
}
