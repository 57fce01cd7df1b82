//! Interned spellings. Those that the compiler knows are constants, so that code can match on them.

use std::ops::Index;
use std::sync::Arc;

use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Symbol(pub u32);

macro_rules! known_symbols {
    ($($name:ident $text:literal)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Order { $($name),* }
        const KNOWN: &[&str] = &[$($text),*];
        pub mod sym {
            $(pub const $name: super::Symbol = super::Symbol(super::Order::$name as u32);)*
        }
    };
}

known_symbols! {
    EMPTY ""
    // Punctuators.
    LPAREN "(" RPAREN ")" LBRACKET "[" RBRACKET "]" LBRACE "{" RBRACE "}" COMMA "," SEMICOLON ";" COLON ":"
    QUESTION "?" DOT "." ARROW "->" ELLIPSIS "..." HASH "#" PASTE "##" INCREMENT "++" DECREMENT "--"
    PLUS "+" MINUS "-" STAR "*" SLASH "/" PERCENT "%" AMP "&" PIPE "|" CARET "^" SHL "<<" SHR ">>" TILDE "~"
    BANG "!" AND "&&" OR "||" EQ "==" NE "!=" LT "<" LE "<=" GT ">" GE ">=" ASSIGN "="
    PLUS_ASSIGN "+=" MINUS_ASSIGN "-=" STAR_ASSIGN "*=" SLASH_ASSIGN "/=" PERCENT_ASSIGN "%=" AMP_ASSIGN "&="
    PIPE_ASSIGN "|=" CARET_ASSIGN "^=" SHL_ASSIGN "<<=" SHR_ASSIGN ">>="
    // Keywords that can start a declaration.
    VOID "void" BOOL "bool" CHAR "char" SHORT "short" INT "int" LONG "long" HALF "half" FLOAT "float"
    DOUBLE "double" SIGNED "signed" UNSIGNED "unsigned" STRUCT "struct" UNION "union" ENUM "enum"
    TYPEOF "__typeof__" AUTO_TYPE "__auto_type" ATOMIC "_Atomic" CONST "const" VOLATILE "volatile"
    RESTRICT "restrict" GLOBAL "global" LOCAL "local" CONSTANT "constant" PRIVATE "private"
    GENERIC "__generic" READ_ONLY "read_only" WRITE_ONLY "write_only" READ_WRITE "read_write"
    TYPEDEF "typedef" EXTERN "extern" STATIC "static" AUTO "auto" REGISTER "register" INLINE "inline"
    NORETURN "_Noreturn" KERNEL "kernel" ALIGNAS "_Alignas" ATTRIBUTE "__attribute__"
    // Other keywords.
    IF "if" ELSE "else" FOR "for" WHILE "while" DO "do" SWITCH "switch" CASE "case" DEFAULT "default"
    BREAK "break" CONTINUE "continue" GOTO "goto" RETURN "return" SIZEOF "sizeof" ALIGNOF "_Alignof"
    VEC_STEP "vec_step" TRUE "true" FALSE "false" STATIC_ASSERT "_Static_assert" SELECTION "_Generic"
    EXTENSION "__extension__" ASM "__asm__"
    // Ordinary names.
    DEFINED "defined" VA_ARGS "__VA_ARGS__" VA_OPT "__VA_OPT__" PRAGMA "_Pragma" ZERO "0" ONE "1"
    PLAIN_ASM "asm"
}

/// Other spellings of keywords. They are names to the preprocessor, which must keep them apart.
pub const ALIASES: &[(&str, Symbol)] = &[
    ("_Bool", sym::BOOL),
    ("__signed", sym::SIGNED),
    ("__signed__", sym::SIGNED),
    ("__typeof", sym::TYPEOF),
    ("typeof", sym::TYPEOF),
    ("__const", sym::CONST),
    ("__const__", sym::CONST),
    ("__volatile", sym::VOLATILE),
    ("__volatile__", sym::VOLATILE),
    ("__restrict", sym::RESTRICT),
    ("__restrict__", sym::RESTRICT),
    ("__global", sym::GLOBAL),
    ("__local", sym::LOCAL),
    ("__constant", sym::CONSTANT),
    ("__private", sym::PRIVATE),
    ("__read_only", sym::READ_ONLY),
    ("__write_only", sym::WRITE_ONLY),
    ("__read_write", sym::READ_WRITE),
    ("__inline", sym::INLINE),
    ("__inline__", sym::INLINE),
    ("__kernel", sym::KERNEL),
    ("__attribute", sym::ATTRIBUTE),
    ("__alignof", sym::ALIGNOF),
    ("__alignof__", sym::ALIGNOF),
    ("__asm", sym::ASM),
    // Last, as it is a keyword only from OpenCL C 2.0.
    ("generic", sym::GENERIC),
];

impl Symbol {
    pub fn index(self) -> usize {
        self.0 as usize
    }

    pub fn is_keyword(self) -> bool {
        (sym::VOID.0..=sym::ASM.0).contains(&self.0)
    }

    pub fn starts_declaration(self) -> bool {
        (sym::VOID.0..=sym::ATTRIBUTE.0).contains(&self.0)
    }

    /// The keyword that this is another spelling of, or else itself.
    pub fn canonical(self, has_generic: bool) -> Symbol {
        let aliases = &ALIASES[..ALIASES.len() - usize::from(!has_generic)];
        aliases.get(self.index().wrapping_sub(KNOWN.len())).map_or(self, |alias| alias.1)
    }
}

pub struct Symbols {
    texts: Vec<Arc<str>>,
    known: FxHashMap<Arc<str>, Symbol>,
}

impl Default for Symbols {
    fn default() -> Symbols {
        let mut symbols = Symbols { texts: Vec::new(), known: FxHashMap::default() };
        symbols.known.reserve(400);
        for text in KNOWN.iter().chain(ALIASES.iter().map(|alias| &alias.0)) {
            symbols.intern(text);
        }
        symbols
    }
}

impl Symbols {
    pub fn intern(&mut self, text: &str) -> Symbol {
        if let Some(&symbol) = self.known.get(text) {
            return symbol;
        }
        let (symbol, text) = (Symbol(self.texts.len() as u32), Arc::<str>::from(text));
        self.texts.push(text.clone());
        self.known.insert(text, symbol);
        symbol
    }

    pub fn len(&self) -> usize {
        self.texts.len()
    }
}

impl Index<Symbol> for Symbols {
    type Output = str;

    fn index(&self, symbol: Symbol) -> &str {
        &self.texts[symbol.index()]
    }
}
