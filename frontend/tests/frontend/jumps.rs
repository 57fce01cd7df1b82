//! Random tangles of `goto`, `switch` and loops must take the path that a plain reading of them takes.

use ferrocl_fuzz::{Rng, fuzz};
use ferrocl_ir::Op;
use ferrocl_ir::interpret::Machine;

use crate::{build, value};

/// Labels passed before a program returns.
const FUEL: u32 = 60;

/// A program as a flat list, with the source's constructs spelled as jumps to indices.
#[derive(Clone, Copy)]
enum Step {
    Label(usize),
    Goto(usize),
    /// Goes to the index if the next random bit is 0.
    Unless(usize),
    Jump(usize),
    /// Goes to one of two indices by the next random bit.
    Switch(usize, usize),
}

struct Program {
    random: Rng,
    source: String,
    steps: Vec<Step>,
    /// How many are placed, and how many there will be.
    labels: usize,
    all_labels: usize,
}

impl Program {
    fn statements(&mut self, depth: u32) {
        for _ in 0..self.random.u32(1..4) {
            let start = self.steps.len();
            match self.random.u32(0..if depth == 0 { 3 } else { 6 }) {
                0 | 1 if self.labels < self.all_labels => self.label(),
                0..=2 => {
                    let label = self.random.usize(..self.all_labels);
                    self.source += &format!("if (BIT) goto l{label};");
                    self.steps.extend([Step::Unless(start + 2), Step::Goto(label)]);
                }
                3 => {
                    let second = self.two_arms(depth, ["if (BIT) {", "} else {"]);
                    self.steps[start] = Step::Unless(second);
                }
                4 => {
                    let second = self.two_arms(depth, ["switch (BIT) { default:", "break; case 0:"]);
                    self.steps[start] = Step::Switch(second, start + 1);
                }
                _ => {
                    self.arm(depth, "while (BIT) {");
                    self.source += "}";
                    self.steps.push(Step::Jump(start));
                    self.steps[start] = Step::Unless(self.steps.len());
                }
            }
        }
    }

    /// Leaves a step before the arm to be filled in.
    fn arm(&mut self, depth: u32, opening: &str) {
        self.source += opening;
        self.steps.push(Step::Jump(0));
        self.statements(depth - 1);
    }

    /// Gives the index of the second.
    fn two_arms(&mut self, depth: u32, [first, second]: [&str; 2]) -> usize {
        self.arm(depth, first);
        let between = self.steps.len();
        self.arm(depth, second);
        self.source += "}";
        self.steps[between] = Step::Jump(self.steps.len());
        between + 1
    }

    fn label(&mut self) {
        self.source += &format!("l{0}: *path = *path * 31 + {0} + 1; if (!--fuel) return;", self.labels);
        self.steps.push(Step::Label(self.labels));
        self.labels += 1;
    }

    fn path(&self, mut state: u32) -> u32 {
        let (mut at, mut path, mut fuel) = (0, 0u32, FUEL);
        let mut bit = || {
            state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            state >> 31 == 1
        };
        while at < self.steps.len() && fuel > 0 {
            at = match self.steps[at] {
                Step::Label(label) => {
                    (path, fuel) = (path.wrapping_mul(31).wrapping_add(label as u32 + 1), fuel - 1);
                    at + 1
                }
                Step::Goto(label) => self
                    .steps
                    .iter()
                    .position(|step| matches!(step, Step::Label(own) if *own == label))
                    .unwrap(),
                Step::Unless(to) => [to, at + 1][usize::from(bit())],
                Step::Switch(zero, one) => [zero, one][usize::from(bit())],
                Step::Jump(to) => to,
            };
        }
        path
    }
}

impl AsRef<[u8]> for Program {
    fn as_ref(&self) -> &[u8] {
        self.source.as_bytes()
    }
}

#[test]
fn random_jumps_keep_their_paths() {
    let generate = |random: &mut Rng| {
        // Now and then, enough labels that loops nest deeply.
        let all_labels = if random.u8(..16) == 0 { 100 } else { 8 };
        let mut program = Program {
            random: random.fork(),
            source: String::new(),
            steps: Vec::new(),
            labels: 0,
            all_labels,
        };
        while program.labels < all_labels {
            program.statements(3);
        }
        program
    };
    fuzz(300, generate, |program| {
        let source = format!(
            "#define BIT ((state = state * 1664525 + 1013904223) >> 31)
            kernel void k(global uint *path, uint state) {{ int fuel = {FUEL}; {} }}",
            program.source
        );
        let (module, mut random) = (value(build(&source, "")), program.random.clone());
        for state in (0..8).map(|_| random.u32(..)) {
            let outside =
                &mut |op, _: &[u64]| if matches!(op, Op::Arg { offset: 0, .. }) { 0 } else { state.into() };
            let mut machine = Machine { functions: &module.functions, lanes: 1, memory: vec![0; 4], outside };
            machine.call(module.kernels[0].entry, &[]);
            assert_eq!(machine.memory, program.path(state).to_le_bytes());
        }
        true
    });
}
