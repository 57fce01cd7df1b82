//! Turns any graph of jumps into nested blocks and loops.
//!
//! The strongly connected components are laid out in order, each after a block that jumps to it leave. One that
//! has a cycle becomes a loop, whose inside is laid out likewise without the edges to its first entry. If it has
//! others, each iteration starts by testing a variable and skipping forward to one, so work-items that came in by
//! different ways still meet. As in Ramsey's "Beyond Relooper" (2022), a node with one way in is placed at the
//! branch that leads to it. No node is copied.

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;
use petgraph::visit::EdgeRef;
use rustc_hash::FxHashMap;

use crate::limits;

/// Inside this many loops, every entry of a loop starts an iteration, which keeps a state machine shallow.
const SKIPPING_LOOPS: u32 = 16;

#[derive(Clone, Copy)]
pub struct Edge {
    pub to: usize,
    /// Its target may be placed right where it is taken.
    pub may_inline: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Step {
    /// Opens a block. Leaving it is how to reach these nodes.
    Block(Vec<usize>),
    End,
    /// Opens a loop, and in it a block that is left to reach these nodes again.
    Loop(Vec<usize>),
    /// Closes both.
    Repeat,
    /// Runs the first of these nodes, unless the last jump chose another, which is skipped to or else run here.
    Run {
        entries: Vec<usize>,
        skips: bool,
    },
}

pub struct Plan {
    pub steps: Vec<Step>,
    /// By node, whether it stands at the one branch that leads to it.
    pub inline: Vec<bool>,
}

/// Lays out the nodes that node 0 reaches; no edge may lead back to it. Fails if constructs nest too deeply.
pub fn plan(edges: &[Vec<Edge>]) -> Option<Plan> {
    let (mut reached, mut nodes, mut visited) = (vec![false; edges.len()], vec![0], 0);
    while let Some(&node) = nodes.get(visited) {
        nodes.extend(
            edges[node].iter().map(|edge| edge.to).filter(|&to| !std::mem::replace(&mut reached[to], true)),
        );
        visited += 1;
    }
    nodes.sort_unstable();
    let mut plan = Plan { steps: Vec::new(), inline: vec![false; edges.len()] };
    plan.lay_out(edges, &nodes, &[0], 0, 0)?;
    Some(plan)
}

/// A component that is not placed at a branch.
struct Root {
    /// Empty unless it is a loop.
    cycle: Vec<usize>,
    entries: Vec<usize>,
    /// The later roots whose blocks open before this one, innermost first.
    opens: Vec<usize>,
}

impl Plan {
    fn lay_out(
        &mut self,
        edges: &[Vec<Edge>],
        nodes: &[usize],
        entries: &[usize],
        mut depth: u32,
        loops: u32,
    ) -> Option<()> {
        let skips = loops <= SKIPPING_LOOPS;
        let roots = self.roots(edges, nodes, entries, if skips { 1 } else { entries.len() });
        for (index, root) in roots.iter().enumerate() {
            if index > 0 {
                self.steps.push(Step::End);
                depth -= 1;
            }
            self.steps
                .extend(root.opens.iter().rev().map(|&later| Step::Block(roots[later].entries.clone())));
            depth += root.opens.len() as u32;
            if depth > limits::NESTING || loops > limits::GOTO_LOOPS {
                return None;
            }
            if root.cycle.is_empty() {
                self.steps.push(Step::Run { entries: root.entries.clone(), skips });
            } else {
                self.steps.push(Step::Loop(root.entries.clone()));
                self.lay_out(edges, &root.cycle, &root.entries, depth + 2, loops + 1)?;
                self.steps.push(Step::Repeat);
            }
        }
        Some(())
    }

    /// Orders the components of `nodes`, without the edges to the first `heads` entries, which are the first root.
    fn roots(&mut self, edges: &[Vec<Edge>], nodes: &[usize], entries: &[usize], heads: usize) -> Vec<Root> {
        let (heads, skipped_to) = entries.split_at(heads);
        let mut graph = DiGraph::<usize, bool>::new();
        let indices: FxHashMap<_, _> = nodes.iter().map(|&node| (node, graph.add_node(node))).collect();
        for &node in nodes {
            for edge in edges[node].iter().filter(|edge| heads.binary_search(&edge.to).is_err()) {
                if let Some(&to) = indices.get(&edge.to) {
                    graph.add_edge(indices[&node], to, edge.may_inline);
                }
            }
        }
        for entry in skipped_to {
            graph.add_edge(indices[&heads[0]], indices[entry], false);
        }
        let mut roots = vec![Root { cycle: Vec::new(), entries: entries.to_vec(), opens: Vec::new() }];
        // The root that each node placed so far lies in, and the outermost blocks so far as (first root, last).
        let (mut root_of, mut blocks) = (vec![None::<usize>; nodes.len()], Vec::<(usize, usize)>::new());
        for component in kosaraju_scc(&graph).into_iter().rev() {
            let incoming = component.iter().flat_map(|&node| graph.edges_directed(node, petgraph::Incoming));
            let (outside, inside): (Vec<_>, Vec<_>) = incoming
                .map(|edge| (root_of[edge.source().index()], graph[edge.target()], *edge.weight()))
                .partition(|edge| edge.0.is_some());
            let root = match outside[..] {
                [] => 0,
                [(Some(from), node, true)] if inside.is_empty() && roots[from].cycle.is_empty() => {
                    self.inline[node] = true;
                    from
                }
                _ => {
                    let mut first = outside.iter().filter_map(|edge| edge.0).min().unwrap_or(0);
                    while let Some((start, _)) = blocks.pop_if(|block| block.1 > first) {
                        first = first.min(start);
                    }
                    let index = roots.len();
                    blocks.push((first, index));
                    roots[first].opens.push(index);
                    let cycle =
                        sorted(component.iter().filter(|_| !inside.is_empty()).map(|&node| graph[node]));
                    roots.push(Root {
                        cycle,
                        entries: sorted(outside.iter().map(|edge| edge.1)),
                        opens: Vec::new(),
                    });
                    index
                }
            };
            component.iter().for_each(|node| root_of[node.index()] = Some(root));
        }
        roots
    }
}

fn sorted(nodes: impl Iterator<Item = usize>) -> Vec<usize> {
    nodes.collect::<std::collections::BTreeSet<_>>().into_iter().collect()
}
