//! The pragmas that bear on parsing: unrolling, contraction and packing.

use ferrocl_ir::Hint;

use super::Parser;
use crate::diagnostics::{Reported, Result};
use crate::preprocess::Pragma;
use crate::symbol::sym;
use crate::token::TokenKind;

pub struct Pragmas<'a> {
    /// Those still to come.
    ahead: &'a [Pragma],
    /// `FP_CONTRACT`, which lasts to the end of its block.
    pub contract: bool,
    /// The most that a member is aligned to.
    pub packing: Option<u64>,
    pushed_packings: Vec<Option<u64>>,
}

impl Pragmas<'_> {
    pub fn new(ahead: &[Pragma]) -> Pragmas<'_> {
        Pragmas { ahead, contract: true, packing: None, pushed_packings: Vec::new() }
    }
}

impl Parser<'_> {
    /// Applies the pragmas before the next token, and gives what they say of a loop that starts there.
    pub(super) fn apply_pragmas(&mut self) -> Result<Hint> {
        let (mut hint, here) = (Hint::None, self.at);
        // While a pragma is read, `at` is past every other, so a statement inside it must find none.
        let mut ahead = std::mem::take(&mut self.pragmas.ahead);
        while let Some(pragma) = ahead.first().filter(|pragma| pragma.before <= here) {
            ahead = &ahead[1..];
            if let Ok(Some(unroll)) = self.pragma(pragma)
                && pragma.before == here
            {
                hint = unroll;
            }
        }
        (self.at, self.pragmas.ahead) = (here, ahead);
        if self.log.is_stopped() { Err(Reported) } else { Ok(hint) }
    }

    fn pragma(&mut self, pragma: &Pragma) -> Result<Option<Hint>> {
        let tokens = &self.tokens[pragma.tokens.clone()];
        let words: Vec<&str> = tokens.iter().map(|token| &self.tree.origins.symbols[token.symbol]).collect();
        let start = pragma.tokens.start;
        match words[..] {
            ["unroll"] | ["clang", "loop", "unroll", "(", "full" | "enable", ..] => {
                return Ok(Some(Hint::Unroll(0)));
            }
            ["nounroll"] | ["clang", "loop", "unroll", "(", "disable", ..] => {
                return Ok(Some(Hint::Unroll(1)));
            }
            ["unroll", ..] | ["clang", "loop", "unroll_count", ..] => {
                self.at = start + if words[0] == "unroll" { 1 } else { 3 };
                return self.unroll_count().map(Some);
            }
            [_, "FP_CONTRACT", state] | ["clang", "fp", "contract", "(", state, ..] => {
                self.pragmas.contract = !state.eq_ignore_ascii_case("off");
            }
            ["pack", "(", action, ..] => {
                let number = tokens.iter().position(|token| token.kind == TokenKind::Number);
                let size =
                    number.and_then(|at| words[at].parse::<u64>().ok()).filter(|size| size.is_power_of_two());
                let state = &mut self.pragmas;
                match action {
                    "push" => state.pushed_packings.push(state.packing),
                    "pop" => state.packing = state.pushed_packings.pop().flatten(),
                    _ => state.packing = None,
                }
                state.packing = size.or(state.packing);
            }
            _ => {}
        }
        Ok(None)
    }

    /// As on GPUs, a count that is not a constant only gives no advice.
    pub(super) fn unroll_count(&mut self) -> Result<Hint> {
        if self.is(sym::RPAREN) {
            return Ok(Hint::Unroll(0));
        }
        let count = self.conditional()?;
        Ok(self
            .try_integer(count)
            .map_or(Hint::None, |count| Hint::Unroll(count.clamp(1, u16::MAX.into()) as u16)))
    }
}
