//! Cuts a file into preprocessing tokens.

use std::sync::Arc;

use crate::sources::{Span, Text};
use crate::symbol::{Symbol, Symbols, sym};
use crate::token::{Token, TokenKind};

pub struct Lexer {
    text: Arc<Text>,
    /// The offset of the text among all sources.
    base: u32,
    at: usize,
    at_line_start: bool,
    /// Where a comment starts that nothing closes.
    pub open_comment: Option<Span>,
}

impl Lexer {
    pub fn new(text: Arc<Text>, base: u32) -> Lexer {
        Lexer { text, base, at: 0, at_line_start: true, open_comment: None }
    }

    pub fn here(&self) -> Span {
        Span::at(self.base + self.at.min(self.text.clean.len() - 1) as u32)
    }

    /// The next token. With `one_line`, the end of the line is the end of the input.
    pub fn next(&mut self, symbols: &mut Symbols, one_line: bool) -> Token {
        let before = self.at;
        self.skip_space(one_line);
        let (span, rest) = (self.here(), &self.text.clean[self.at..]);
        let Some((kind, symbol, length)) = scan(rest, symbols) else { return Token::end(span) };
        let starts_line = std::mem::take(&mut self.at_line_start);
        let after_space = self.at > before;
        self.at += length;
        Token { after_space, starts_line, ..Token::new(kind, symbol, span) }
    }

    /// Gives where the next token is, and reads it if it is a `<header name>`, which is not made of tokens.
    pub fn angled_name(&mut self) -> (Span, Option<String>) {
        self.skip_space(true);
        let (span, line) = (self.here(), self.text.clean[self.at..].lines().next());
        let name = line.and_then(|line| Some(line.strip_prefix('<')?.split_once('>')?.0));
        self.at += name.map_or(0, |name| name.len() + 2);
        (span, name.map(String::from))
    }

    /// Moves to the `#` of the next directive, or to the end.
    pub fn skip_to_directive(&mut self) {
        loop {
            self.skip_line();
            self.skip_space(false);
            if matches!(self.text.clean.as_bytes()[self.at..], [] | [b'#', ..] | [b'%', b':', ..]) {
                return;
            }
        }
    }

    /// Moves to the end of the line, which a comment may carry over several.
    pub fn skip_line(&mut self) {
        while let Some(found) = memchr::memchr2(b'\n', b'/', &self.text.clean.as_bytes()[self.at..]) {
            let rest = &self.text.clean.as_bytes()[self.at..];
            if rest[found] == b'\n' {
                self.at += found;
                return;
            }
            if let Some(quote) = memchr::memchr2(b'"', b'\'', &rest[..found]) {
                self.at += quote + quoted_length(&rest[quote..]).unwrap_or(1);
            } else {
                self.at += found;
                self.at += self.comment_length().unwrap_or(1);
            }
        }
    }

    fn skip_space(&mut self, one_line: bool) {
        loop {
            let rest = &self.text.clean.as_bytes()[self.at..];
            self.at += match rest.first() {
                Some(b' ') => rest.iter().take_while(|&&byte| byte == b' ').count(),
                Some(b'\t' | b'\x0b' | b'\x0c' | b'\0' | b'\x1a') => 1,
                Some(b'\n') if !one_line => {
                    self.at_line_start = true;
                    1
                }
                Some(b'/') => match self.comment_length() {
                    Some(length) => length,
                    None => return,
                },
                Some(0x80..) if let Some(length) = length_if(&self.text.clean[self.at..], is_wide_space) => {
                    length
                }
                _ => return,
            };
        }
    }

    fn comment_length(&mut self) -> Option<usize> {
        match &self.text.clean.as_bytes()[self.at..] {
            rest @ [b'/', b'/', ..] => memchr::memchr(b'\n', rest),
            [b'/', b'*', rest @ ..] => {
                let end = memchr::memchr_iter(b'/', rest).find(|&at| at > 0 && rest[at - 1] == b'*');
                self.open_comment = end.is_none().then(|| self.here());
                Some(end.map_or(rest.len() + 1, |end| end + 3))
            }
            _ => None,
        }
    }
}

/// The length of the character that `text` starts with, if it passes a test.
fn length_if(text: &str, test: impl Fn(char) -> bool) -> Option<usize> {
    text.chars().next().filter(|&first| test(first)).map(char::len_utf8)
}

/// Unicode's spaces, also those without width, which come with pasted and concatenated text.
fn is_wide_space(character: char) -> bool {
    character.is_whitespace() || matches!(character, '\u{200b}' | '\u{feff}')
}

/// Reads the token that `text` starts with, and its length; nothing at the end of a line.
#[inline]
pub fn scan(text: &str, symbols: &mut Symbols) -> Option<(TokenKind, Symbol, usize)> {
    let bytes = text.as_bytes();
    let literal = |prefix: usize| {
        let kind = if bytes[prefix] == b'"' { TokenKind::String } else { TokenKind::Char };
        quoted_length(&bytes[prefix..]).map_or((TokenKind::Stray, 1), |length| (kind, prefix + length))
    };
    let (kind, length) = match bytes {
        [] | [b'\n', ..] => return None,
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (TokenKind::Number, number_length(bytes)),
        [b'"' | b'\'', ..] => literal(0),
        [b'L', b'"' | b'\'', ..] => literal(1),
        [b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'$', ..] | [b'\\', b'u' | b'U', ..] => {
            (TokenKind::Name, name_length(text))
        }
        [0x80..=0xff, ..] => match name_length(text) {
            0 => (TokenKind::Stray, text.ceil_char_boundary(1)),
            length => (TokenKind::Name, length),
        },
        _ => match punctuator(bytes) {
            Some((symbol, length)) => return Some((TokenKind::Punctuator, symbol, length)),
            None => (TokenKind::Stray, 1),
        },
    };
    Some((kind, symbols.intern(&text[..length]), length))
}

fn name_length(text: &str) -> usize {
    let (bytes, mut length) = (text.as_bytes(), 0);
    loop {
        match &bytes[length..] {
            [b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'$', ..] | [b'\\', b'u' | b'U', ..] => {
                length += 1
            }
            [0x80..=0xff, ..] if let Some(more) = length_if(&text[length..], char::is_alphanumeric) => {
                length += more
            }
            _ => return length,
        }
    }
}

fn number_length(bytes: &[u8]) -> usize {
    let mut length = 1;
    loop {
        length += match bytes[length..] {
            [b'e' | b'E' | b'p' | b'P', b'+' | b'-', ..] => 2,
            [b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'.', ..] => 1,
            _ => return length,
        };
    }
}

/// The length of a character or string literal, if its line closes it.
fn quoted_length(bytes: &[u8]) -> Option<usize> {
    let mut length = 1;
    loop {
        length += match bytes[length..] {
            [] | [b'\n', ..] | [b'\\', b'\n', ..] => return None,
            [b'\\', _, ..] => 2,
            [byte, ..] if byte == bytes[0] => return Some(length + 1),
            _ => 1,
        };
    }
}

fn punctuator(bytes: &[u8]) -> Option<(Symbol, usize)> {
    let or_assign = |plain, assign| if bytes.get(1) == Some(&b'=') { (assign, 2) } else { (plain, 1) };
    Some(match bytes {
        [b'(', ..] => (sym::LPAREN, 1),
        [b')', ..] => (sym::RPAREN, 1),
        [b'[', ..] => (sym::LBRACKET, 1),
        [b']', ..] => (sym::RBRACKET, 1),
        [b'{', ..] => (sym::LBRACE, 1),
        [b'}', ..] => (sym::RBRACE, 1),
        [b',', ..] => (sym::COMMA, 1),
        [b';', ..] => (sym::SEMICOLON, 1),
        [b'?', ..] => (sym::QUESTION, 1),
        [b'~', ..] => (sym::TILDE, 1),
        [b'<', b':', ..] => (sym::LBRACKET, 2),
        [b':', b'>', ..] => (sym::RBRACKET, 2),
        [b'<', b'%', ..] => (sym::LBRACE, 2),
        [b'%', b'>', ..] => (sym::RBRACE, 2),
        [b'%', b':', b'%', b':', ..] => (sym::PASTE, 4),
        [b'%', b':', ..] => (sym::HASH, 2),
        [b':', ..] => (sym::COLON, 1),
        [b'.', b'.', b'.', ..] => (sym::ELLIPSIS, 3),
        [b'.', ..] => (sym::DOT, 1),
        [b'#', b'#', ..] => (sym::PASTE, 2),
        [b'#', ..] => (sym::HASH, 1),
        [b'-', b'>', ..] => (sym::ARROW, 2),
        [b'+', b'+', ..] => (sym::INCREMENT, 2),
        [b'-', b'-', ..] => (sym::DECREMENT, 2),
        [b'&', b'&', ..] => (sym::AND, 2),
        [b'|', b'|', ..] => (sym::OR, 2),
        [b'<', b'<', b'=', ..] => (sym::SHL_ASSIGN, 3),
        [b'>', b'>', b'=', ..] => (sym::SHR_ASSIGN, 3),
        [b'<', b'<', ..] => (sym::SHL, 2),
        [b'>', b'>', ..] => (sym::SHR, 2),
        [b'+', ..] => or_assign(sym::PLUS, sym::PLUS_ASSIGN),
        [b'-', ..] => or_assign(sym::MINUS, sym::MINUS_ASSIGN),
        [b'*', ..] => or_assign(sym::STAR, sym::STAR_ASSIGN),
        [b'/', ..] => or_assign(sym::SLASH, sym::SLASH_ASSIGN),
        [b'%', ..] => or_assign(sym::PERCENT, sym::PERCENT_ASSIGN),
        [b'&', ..] => or_assign(sym::AMP, sym::AMP_ASSIGN),
        [b'|', ..] => or_assign(sym::PIPE, sym::PIPE_ASSIGN),
        [b'^', ..] => or_assign(sym::CARET, sym::CARET_ASSIGN),
        [b'<', ..] => or_assign(sym::LT, sym::LE),
        [b'>', ..] => or_assign(sym::GT, sym::GE),
        [b'=', ..] => or_assign(sym::ASSIGN, sym::EQ),
        [b'!', ..] => or_assign(sym::BANG, sym::NE),
        _ => return None,
    })
}
