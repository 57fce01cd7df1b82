//! Tokens, and the precedence of the operators among them.

use crate::sources::Span;
use crate::symbol::{Symbol, sym};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    /// An identifier or keyword.
    Name,
    Number,
    Char,
    String,
    Punctuator,
    /// A character that starts no token, or a quote that nothing closes.
    Stray,
    /// The end of the input, of a directive or of a macro's argument.
    End,
    /// In a macro's body, the parameter whose number the symbol holds.
    Parameter,
    /// Among tokens to be rescanned, the end of the expansion of the macro that the symbol names.
    Leave,
}

#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub kind: TokenKind,
    pub symbol: Symbol,
    pub span: Span,
    pub after_space: bool,
    pub starts_line: bool,
    /// It is never replaced: it was met inside its own macro, or is a keyword in a predefined one.
    pub painted: bool,
}

impl Token {
    pub fn new(kind: TokenKind, symbol: Symbol, span: Span) -> Token {
        Token { kind, symbol, span, after_space: false, starts_line: false, painted: false }
    }

    pub fn end(span: Span) -> Token {
        Token::new(TokenKind::End, sym::EMPTY, span)
    }

    pub fn is(self, symbol: Symbol) -> bool {
        self.symbol == symbol && self.kind != TokenKind::Parameter
    }

    pub fn is_end(self) -> bool {
        self.kind == TokenKind::End
    }

    pub fn is_identifier(self) -> bool {
        self.kind == TokenKind::Name && !self.symbol.is_keyword()
    }

    /// How tightly the token binds as a binary operator, from 1; 0 if it is none.
    pub fn precedence(self) -> u8 {
        match self.symbol {
            sym::OR => 1,
            sym::AND => 2,
            sym::PIPE => 3,
            sym::CARET => 4,
            sym::AMP => 5,
            sym::EQ | sym::NE => 6,
            sym::LT | sym::LE | sym::GT | sym::GE => 7,
            sym::SHL | sym::SHR => 8,
            sym::PLUS | sym::MINUS => 9,
            sym::STAR | sym::SLASH | sym::PERCENT => 10,
            _ => 0,
        }
    }
}
