//! Evaluates the expression of an `#if`.

use ferrocl_builtins::Scalar;

use super::Preprocessor;
use crate::diagnostics::Result;
use crate::literal::{self, Number};
use crate::sources::Span;
use crate::symbol::{Symbol, sym};
use crate::token::{Token, TokenKind};

/// An `intmax_t` or `uintmax_t`.
#[derive(Clone, Copy)]
struct Integer {
    value: i128,
    unsigned: bool,
}

impl Integer {
    fn new(value: i128, unsigned: bool) -> Integer {
        Integer { value: if unsigned { (value as u64).into() } else { (value as i64).into() }, unsigned }
    }

    fn truth(holds: bool) -> Integer {
        Integer::new(holds.into(), false)
    }

    /// Gives nothing for a division by zero.
    fn apply(self, operator: Symbol, other: Integer) -> Option<Integer> {
        let unsigned = self.unsigned || other.unsigned;
        let [x, y] = [self, other].map(|operand| Integer::new(operand.value, unsigned).value);
        let value = match operator {
            sym::OR => return Some(Integer::truth(x != 0 || y != 0)),
            sym::AND => return Some(Integer::truth(x != 0 && y != 0)),
            sym::EQ | sym::NE => return Some(Integer::truth((x == y) == (operator == sym::EQ))),
            sym::LT | sym::GE => return Some(Integer::truth((x < y) == (operator == sym::LT))),
            sym::GT | sym::LE => return Some(Integer::truth((x > y) == (operator == sym::GT))),
            sym::SHL => return Some(Integer::new(self.value << y.clamp(0, 64), self.unsigned)),
            sym::SHR => return Some(Integer::new(self.value >> y.clamp(0, 64), self.unsigned)),
            sym::PIPE => x | y,
            sym::CARET => x ^ y,
            sym::AMP => x & y,
            sym::PLUS => x + y,
            sym::MINUS => x - y,
            sym::STAR => x.wrapping_mul(y),
            sym::SLASH => x.checked_div(y)?,
            _ => x.checked_rem(y)?,
        };
        Some(Integer::new(value, unsigned))
    }
}

struct Condition<'p, 'a> {
    preprocessor: &'p mut Preprocessor<'a>,
    /// Last first, above an `End`.
    tokens: Vec<Token>,
}

impl Preprocessor<'_> {
    pub(super) fn condition(&mut self, directive: Span, line: &[Token]) -> Result<bool> {
        let mut tokens = Vec::new();
        self.in_condition = true;
        self.expand_list(line, &mut tokens)?;
        self.in_condition = false;
        tokens.push(Token::end(line.last().map_or(directive, |last| last.span)));
        tokens.reverse();
        let nesting = self.nesting;
        let mut condition = Condition { preprocessor: self, tokens };
        let (outcome, next) = (condition.conditional(true), condition.peek());
        self.nesting = nesting;
        let value = outcome?.value;
        if !next.is_end() {
            return Err(
                self.error(next.span, "token is not a valid binary operator in a preprocessor subexpression")
            );
        }
        Ok(value != 0)
    }
}

/// In each method, `live` is false for an operand that C does not evaluate.
impl Condition<'_, '_> {
    fn peek(&self) -> Token {
        self.tokens[self.tokens.len() - 1]
    }

    fn next(&mut self) -> Token {
        self.tokens.pop_if(|token| !token.is_end()).unwrap_or_else(|| self.peek())
    }

    fn expect(&mut self, symbol: Symbol) -> Result<()> {
        let token = self.next();
        if token.is(symbol) {
            return Ok(());
        }
        let message =
            format!("expected '{}' in preprocessor expression", &self.preprocessor.origins.symbols[symbol]);
        Err(self.preprocessor.error(token.span, message))
    }

    fn conditional(&mut self, live: bool) -> Result<Integer> {
        let test = self.binary(1, live)?;
        if !self.peek().is(sym::QUESTION) {
            return Ok(test);
        }
        let question = self.next();
        self.preprocessor.enter(question.span)?;
        let then = self.conditional(live && test.value != 0)?;
        self.expect(sym::COLON)?;
        let otherwise = self.conditional(live && test.value == 0)?;
        self.preprocessor.nesting -= 1;
        Ok(Integer::new(
            if test.value != 0 { then } else { otherwise }.value,
            then.unsigned || otherwise.unsigned,
        ))
    }

    fn binary(&mut self, least: u8, live: bool) -> Result<Integer> {
        let mut left = self.unary(live)?;
        while self.peek().precedence() >= least {
            let operator = self.next();
            let decided = operator.is(if left.value == 0 { sym::AND } else { sym::OR });
            let right = self.binary(operator.precedence() + 1, live && !decided)?;
            left = match left.apply(operator.symbol, right) {
                None if live => {
                    return Err(self
                        .preprocessor
                        .error(operator.span, "division by zero in preprocessor expression"));
                }
                result => result.unwrap_or(left),
            };
        }
        Ok(left)
    }

    fn unary(&mut self, live: bool) -> Result<Integer> {
        let token = self.next();
        self.preprocessor.enter(token.span)?;
        let result = match token.symbol {
            sym::LPAREN => {
                let inner = self.conditional(live)?;
                self.expect(sym::RPAREN)?;
                inner
            }
            sym::PLUS => self.unary(live)?,
            sym::MINUS => self.unary(live).map(|operand| Integer::new(-operand.value, operand.unsigned))?,
            sym::TILDE => self.unary(live).map(|operand| Integer::new(!operand.value, operand.unsigned))?,
            sym::BANG => Integer::truth(self.unary(live)?.value == 0),
            _ => value(token, self.preprocessor.spelling(token))
                .map_err(|fault| self.preprocessor.error(token.span, fault))?,
        };
        self.preprocessor.nesting -= 1;
        Ok(result)
    }
}

fn value(token: Token, text: &str) -> std::result::Result<Integer, String> {
    match token.kind {
        TokenKind::Name => Ok(Integer::truth(token.is(sym::TRUE))),
        TokenKind::Char => Ok(Integer::new(literal::character(text)?.into(), false)),
        TokenKind::Number => match literal::number(text, Scalar::Double)? {
            Number::Integer(value, scalar) => {
                Ok(Integer::new(value.into(), scalar == Scalar::ULong || text.contains(['u', 'U'])))
            }
            Number::Float(..) => Err("floating point literal in preprocessor expression".into()),
        },
        _ => Err("expected value in preprocessor expression".into()),
    }
}
