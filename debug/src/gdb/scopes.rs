//! The nested scopes of one function's variables, as stretches of the source.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use ferrocl_ir::{Loc, Module, Variable};

/// A [`Loc`] that sorts in reading order.
type Point = (u16, u32, u16);

fn point(loc: Loc) -> Point {
    (loc.file, loc.line, loc.column)
}

/// From a block's first declaration to its end.
pub struct Scope {
    start: Point,
    end: Point,
    /// It comes earlier in the list.
    pub parent: Option<usize>,
    pub variables: Vec<Variable>,
}

/// In the order in which they start.
#[derive(Default)]
pub struct Scopes(pub Vec<Scope>);

impl Scopes {
    pub fn new(module: &Module, variables: impl IntoIterator<Item = Variable>) -> Scopes {
        let mut blocks = BTreeMap::<Point, Vec<Variable>>::new();
        for variable in variables {
            blocks.entry(point(module.variables[variable].scope_end)).or_default().push(variable);
        }
        let scope = |(end, mut variables): (Point, Vec<Variable>)| {
            variables.sort_by_key(|&variable| point(module.variables[variable].loc));
            Scope { start: point(module.variables[variables[0]].loc), end, parent: None, variables }
        };
        let mut sorted: Vec<Scope> = blocks.into_iter().map(scope).collect();
        sorted.sort_by_key(|scope| (scope.start, Reverse(scope.end)));
        let mut scopes = Scopes::default();
        for scope in sorted {
            scopes.0.push(Scope { parent: scopes.reaching(scopes.0.len(), scope.end), ..scope });
        }
        scopes
    }

    pub fn innermost(&self, loc: Loc) -> Option<usize> {
        self.reaching(self.0.partition_point(|scope| scope.start <= point(loc)), point(loc))
    }

    /// A scope and those around it, from the inside out.
    pub fn outwards(&self, scope: Option<usize>) -> impl Iterator<Item = usize> {
        std::iter::successors(scope, |&scope| self.0[scope].parent)
    }

    /// The innermost of the first `count` scopes that has not ended before a point.
    fn reaching(&self, count: usize, point: Point) -> Option<usize> {
        self.outwards(count.checked_sub(1)).find(|&scope| point <= self.0[scope].end)
    }
}
