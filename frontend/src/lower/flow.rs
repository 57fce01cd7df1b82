//! `switch` and `goto`: a statement that has labels is cut into a graph, which `structure` nests again.
//!
//! The statements around a label are cut, and so are the branches around a `goto`: what follows a jump back must
//! stand outside the loop that it makes, where work-items meet again. Everything else stays whole inside a node.

use ferrocl_builtins::Scalar;
use ferrocl_builtins::ops::{self, Relation};
use ferrocl_ir::{EntityRef, Hint, Label, Value, Values};
use rustc_hash::FxHashMap;

use super::Lowerer;
use super::memory::Place;
use super::structure::{self, Edge, Step};
use crate::tree::{Case, Clause, ExprId, LabelId, Loop, StmtId, StmtKind, Switch, Tree, VariableId};
use crate::types::Type;

/// Up to this many cases are tested in turn; more are halved first.
const LINEAR_CASES: usize = 4;

/// How to jump to a label.
#[derive(Clone, Copy)]
pub struct Target {
    leave: Label,
    /// If that leads to several labels, the variable that tells which.
    selector: Option<Place>,
}

#[derive(Clone, Copy)]
enum Action {
    Statement(StmtId),
    Discard(ExprId),
}

#[derive(Clone, Copy)]
enum Exit<'a> {
    /// Control never gets to the end of the node.
    None,
    Jump(LabelId),
    Branch(ExprId, LabelId, LabelId),
    Switch(&'a Switch),
}

struct Node<'a> {
    label: LabelId,
    actions: Vec<Action>,
    exit: Exit<'a>,
    /// Where it may jump, and whether the target may be placed at the jump.
    jumps: Vec<(LabelId, bool)>,
}

struct Graph<'a> {
    tree: &'a Tree,
    /// Statements are added to the last.
    nodes: Vec<Node<'a>>,
    variables: Vec<VariableId>,
    labels: usize,
}

impl<'a> Graph<'a> {
    fn new_label(&mut self) -> LabelId {
        self.labels += 1;
        LabelId::new(self.labels - 1)
    }

    fn last(&mut self) -> &mut Node<'a> {
        self.nodes.last_mut().expect("a graph starts with a node")
    }

    /// Ends the last node, and starts another.
    fn finish(&mut self, exit: Exit<'a>, label: LabelId) {
        let last = self.last();
        last.exit = exit;
        if let Exit::Jump(to) = exit {
            last.jumps.push((to, false));
        }
        self.nodes.push(Node { label, actions: Vec::new(), exit: Exit::None, jumps: Vec::new() });
    }

    fn fall_into(&mut self, label: LabelId) {
        self.finish(Exit::Jump(label), label);
    }

    fn add_jumps(&mut self, jumps: &std::ops::Range<usize>) {
        let tree = self.tree;
        self.last().jumps.extend(tree.jumps[jumps.clone()].iter().map(|&to| (to, false)));
    }

    /// Starts the node for a test that holds. `is_arm` says that only the test leads to `otherwise`.
    fn test(&mut self, test: &Clause, otherwise: LabelId, is_arm: bool) {
        let then = self.new_label();
        self.add_jumps(&test.jumps);
        self.last().jumps.extend([(then, true), (otherwise, is_arm)]);
        self.finish(Exit::Branch(test.expr, then, otherwise), then);
    }

    fn add(&mut self, id: StmtId) {
        let statement = &self.tree.stmts[id];
        let is_branching =
            matches!(statement.kind, StmtKind::Block(..) | StmtKind::If(..) | StmtKind::Switch(_));
        if statement.has_entry || statement.has_goto && is_branching {
            return self.cut(id);
        }
        self.add_jumps(&statement.jumps);
        self.last().actions.push(Action::Statement(id));
        if always_jumps(self.tree, id) {
            let unreached = self.new_label();
            self.finish(Exit::None, unreached);
        } else if statement.has_goto {
            let rest = self.new_label();
            self.fall_into(rest);
        }
    }

    fn cut(&mut self, id: StmtId) {
        match &self.tree.stmts[id].kind {
            &StmtKind::Label(label) => self.fall_into(label),
            StmtKind::Block(variables, statements) => {
                self.variables.extend(variables);
                statements.iter().for_each(|&inner| self.add(inner));
            }
            &StmtKind::If(ref test, then, otherwise) => {
                let (second, end) = (self.new_label(), self.new_label());
                self.test(test, second, true);
                self.add(then);
                self.finish(Exit::Jump(end), second);
                otherwise.into_iter().for_each(|arm| self.add(arm));
                self.fall_into(end);
            }
            StmtKind::Loop(repeated) => self.cut_loop(repeated),
            StmtKind::Switch(switch) => {
                self.add_jumps(&switch.value.jumps);
                let targets = switch.cases.iter().map(|case| case.label).chain([switch.default]);
                self.last().jumps.extend(targets.map(|to| (to, to != switch.exit)));
                let unreached = self.new_label();
                self.finish(Exit::Switch(switch), unreached);
                self.add(switch.body);
                self.fall_into(switch.exit);
            }
            _ => unreachable!("no other statement holds a label"),
        }
    }

    fn cut_loop(&mut self, Loop { test, tests_first, body, step, next, exit, .. }: &Loop) {
        let top = self.new_label();
        self.fall_into(top);
        test.iter().filter(|_| *tests_first).for_each(|test| self.test(test, *exit, false));
        self.add(*body);
        self.fall_into(*next);
        if let Some(step) = step {
            self.add_jumps(&step.jumps);
            self.last().actions.push(Action::Discard(step.expr));
        }
        test.iter().filter(|_| !tests_first).for_each(|test| self.test(test, *exit, false));
        self.finish(Exit::Jump(top), *exit);
    }
}

/// Whether a statement without labels plainly never gets to its end.
fn always_jumps(tree: &Tree, id: StmtId) -> bool {
    match &tree.stmts[id].kind {
        StmtKind::Goto(_) | StmtKind::Return(_) => true,
        StmtKind::Block(_, statements) => statements.last().is_some_and(|&last| always_jumps(tree, last)),
        &StmtKind::If(_, then, Some(otherwise)) => always_jumps(tree, then) && always_jumps(tree, otherwise),
        _ => false,
    }
}

/// The nodes that stand at the branch that leads to them.
type Inlined<'g, 'a> = FxHashMap<LabelId, &'g Node<'a>>;

impl Lowerer<'_, '_> {
    /// Makes jumps to `label` leave a construct.
    pub(super) fn aim(&mut self, label: LabelId, leave: Label) {
        self.targets[label.index()] = Some(Target { leave, selector: None });
    }

    pub(super) fn goto(&mut self, label: LabelId) {
        if !self.b.is_reachable() {
            return;
        }
        let Target { leave, selector } =
            self.targets[label.index()].expect("a construct is open for each jump");
        if let Some(selector) = selector {
            let number = self.b.i32(label.index());
            self.store(selector, Type::INT, &[number]);
        }
        self.b.brk(leave, &[]);
    }

    pub(super) fn unstructured(&mut self, id: StmtId) {
        let mut graph =
            Graph { tree: self.tree, nodes: Vec::new(), variables: Vec::new(), labels: self.targets.len() };
        let (start, end) = (graph.new_label(), graph.new_label());
        graph.nodes.push(Node { label: start, actions: Vec::new(), exit: Exit::None, jumps: Vec::new() });
        graph.cut(id);
        graph.last().exit = Exit::Jump(end);
        let Graph { nodes, variables, labels, .. } = graph;
        self.targets.resize(labels, None);

        let numbers: FxHashMap<LabelId, usize> = nodes.iter().map(|node| node.label).zip(0..).collect();
        let edge = |&(to, may_inline): &(LabelId, bool)| Some(Edge { to: *numbers.get(&to)?, may_inline });
        let edges: Vec<Vec<Edge>> =
            nodes.iter().map(|node| node.jumps.iter().filter_map(edge).collect()).collect();
        let Some(plan) = structure::plan(&edges) else {
            self.refused.get_or_insert(self.tree.stmts[id].span);
            return;
        };
        let inlined =
            nodes.iter().zip(plan.inline).filter(|pair| pair.1).map(|(node, _)| (node.label, node)).collect();

        for variable in variables {
            self.allocate(variable);
        }
        let is_irreducible =
            plan.steps.iter().any(|step| matches!(step, Step::Run { entries, .. } if entries.len() > 1));
        let selector = is_irreducible.then(|| self.temporary(Type::INT));
        let whole = self.b.begin_block();
        self.aim(end, whole);
        plan.steps.iter().for_each(|step| self.step(step, &nodes, &inlined, selector));
        self.b.end();
    }

    fn step(&mut self, step: &Step, nodes: &[Node], inlined: &Inlined, selector: Option<Place>) {
        match step {
            Step::Block(entries) | Step::Loop(entries) => {
                if matches!(step, Step::Loop(_)) {
                    self.b.begin_loop(&[], Hint::None);
                }
                let target =
                    Target { leave: self.b.begin_block(), selector: selector.filter(|_| entries.len() > 1) };
                entries.iter().for_each(|&entry| self.targets[nodes[entry].label.index()] = Some(target));
            }
            Step::End | Step::Repeat => {
                self.b.end();
                if *step == Step::Repeat {
                    self.b.end_loop(&[]);
                }
            }
            Step::Run { entries, skips } => {
                for (node, selector) in
                    entries[1..].iter().map(|&entry| &nodes[entry]).zip(selector.into_iter().cycle())
                {
                    let chosen = self.load(selector, Type::INT)[0];
                    let is_chosen = self.b.eq(chosen, node.label.index());
                    self.when(is_chosen, |lowerer| {
                        if *skips { lowerer.goto(node.label) } else { lowerer.node(node, inlined) }
                    });
                }
                self.node(&nodes[entries[0]], inlined);
            }
        }
    }

    fn node(&mut self, node: &Node, inlined: &Inlined) {
        for &action in &node.actions {
            match action {
                Action::Statement(statement) => self.statement(statement),
                Action::Discard(expr) => self.discard(expr),
            }
        }
        match node.exit {
            Exit::None => {}
            Exit::Jump(to) => self.goto(to),
            Exit::Branch(test, then, otherwise) => {
                let test = self.scalar(test);
                self.branch(test, |lowerer, holds| {
                    lowerer.follow(if holds { then } else { otherwise }, inlined);
                    Values::new()
                });
            }
            Exit::Switch(switch) => {
                let value = (self.scalar(switch.value.expr), self.tree.exprs[switch.value.expr].ty.scalar());
                self.search(value, &switch.cases, inlined);
                self.follow(switch.default, inlined);
            }
        }
    }

    fn follow(&mut self, label: LabelId, inlined: &Inlined) {
        match inlined.get(&label) {
            Some(node) => self.node(node, inlined),
            None => self.goto(label),
        }
    }

    /// Jumps to the case that holds a value, or gets to its end if none does.
    fn search(&mut self, (value, scalar): (Value, Scalar), cases: &[Case], inlined: &Inlined) {
        let compare = |lowerer: &mut Self, relation, bound| {
            let bound = ops::integer(&mut lowerer.b, scalar, bound);
            ops::compare(&mut lowerer.b, relation, scalar, value, bound)
        };
        if cases.len() > LINEAR_CASES {
            let (lower, upper) = cases.split_at(cases.len() / 2);
            self.locate(upper[0].span);
            let is_lower = compare(self, Relation::Lt, upper[0].low);
            self.branch(is_lower, |lowerer, holds| {
                lowerer.search((value, scalar), if holds { lower } else { upper }, inlined);
                Values::new()
            });
            return;
        }
        for case in cases {
            self.locate(case.span);
            let matches = if case.low == case.high {
                compare(self, Relation::Eq, case.low)
            } else {
                let (above, below) =
                    (compare(self, Relation::Ge, case.low), compare(self, Relation::Le, case.high));
                self.b.and(above, below)
            };
            self.when(matches, |lowerer| lowerer.follow(case.label, inlined));
        }
    }
}
