//! The table of functions, and the short notation that its rows are written in.
//!
//! Names and signatures may hold choices, as in `{|native_}exp`. In a name, `#` stands for a vector's width and
//! fixes `n`, and `@` stands for a type's name and fixes `D`. A signature such as `Tn(Tn, intn*)` is repeated for
//! each of the row's types `T`, and for each of its widths `n` and `m`. Besides real types it may use:
//!
//! | letter | type |
//! |---|---|
//! | `S`, `U` | the signed and unsigned integers of `T`'s size |
//! | `W` | the integer of twice `T`'s size |
//! | `R` | what comparing gives: `int` for scalars, `S` for vectors |

use std::fmt;
use std::sync::{LazyLock, OnceLock};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::call::Call;
use crate::expr::{Val, Vals};
use crate::types::Scalar::*;
use crate::types::*;

pub(crate) const NUMBERS: &[Scalar] = &Scalar::NUMBERS;
pub(crate) const INTEGERS: &[Scalar] = NUMBERS.split_at(8).0;
pub(crate) const FLOATS: &[Scalar] = NUMBERS.split_at(8).1;
/// For signatures without a `T`.
pub(crate) const FIXED: &[Scalar] = &[Int];

const ROWS: &[&[Row]] = &[
    crate::atomic::ROWS,
    crate::collective::SUB_GROUP_ROWS,
    crate::collective::WORK_GROUP_ROWS,
    crate::common::ROWS,
    crate::convert::ROWS,
    crate::geometric::ROWS,
    crate::image::ROWS,
    crate::integer::ROWS,
    crate::math::ROWS,
    crate::memory::ROWS,
    crate::relational::ROWS,
    crate::work_item::ROWS,
];

/// How a function is emitted. All but `Whole` and `Action` work on one component at a time, and their results are
/// converted to the signature's types.
#[derive(Clone, Copy)]
pub(crate) enum Body {
    Unary(fn(Val) -> Val),
    Binary(for<'a> fn(Val<'a>, Val<'a>) -> Val<'a>),
    Ternary(for<'a> fn(Val<'a>, Val<'a>, Val<'a>) -> Val<'a>),
    Nary(for<'a> fn(&[Val<'a>]) -> Val<'a>),
    /// The second result is stored through the last argument.
    UnaryPair(fn(Val) -> [Val; 2]),
    BinaryPair(for<'a> fn(Val<'a>, Val<'a>) -> [Val<'a>; 2]),
    Whole(for<'a> fn(&Call<'a>) -> Vals<'a>),
    /// Has no result.
    Action(fn(&Call)),
}

#[derive(Clone, Copy)]
pub(crate) struct Row {
    names: &'static str,
    types: &'static [Scalar],
    widths: &'static [u8],
    signatures: &'static str,
    pub body: Body,
    pub is_shared: bool,
    pub is_reinterpretation: bool,
}

pub(crate) const fn row(
    names: &'static str,
    types: &'static [Scalar],
    signatures: &'static str,
    body: Body,
) -> Row {
    Row { names, types, widths: &WIDTHS, signatures, body, is_shared: false, is_reinterpretation: false }
}

impl Row {
    pub const fn widths(self, widths: &'static [u8]) -> Row {
        Row { widths, ..self }
    }

    /// The body is long: emit it once for a module, as a function. `half` is then computed in `float`.
    pub const fn shared(self) -> Row {
        Row { is_shared: true, ..self }
    }

    /// The argument has the result's size, and is never converted.
    pub const fn reinterpretation(self) -> Row {
        Row { is_reinterpretation: true, ..self }
    }
}

/// One signature of a function.
#[derive(Clone)]
pub struct Overload {
    pub name: &'static str,
    pub result: Type,
    pub params: Vec<Type>,
    pub(crate) row: &'static Row,
}

impl fmt::Display for Overload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let params: Vec<String> = self.params.iter().map(Type::to_string).collect();
        write!(f, "{} {}({})", self.result, self.name, params.join(", "))
    }
}

impl fmt::Debug for Overload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// A row, and what one of its names fixes.
#[derive(Clone, Copy)]
struct Source {
    row: &'static Row,
    width: Option<u8>,
    destination: Scalar,
}

#[derive(Default)]
struct Entry {
    sources: SmallVec<[Source; 1]>,
    /// A program calls few of the functions, so signatures are only read on demand.
    overloads: OnceLock<Vec<Overload>>,
}

static TABLE: LazyLock<FxHashMap<String, Entry>> = LazyLock::new(|| {
    let mut table = FxHashMap::<String, Entry>::with_capacity_and_hasher(1500, Default::default());
    for row in ROWS.iter().copied().flatten() {
        for pattern in choices(row.names) {
            for &destination in if pattern.contains('@') { NUMBERS } else { FIXED } {
                let pattern = pattern.replace('@', destination.name());
                let mut add = |name, width| {
                    table.entry(name).or_default().sources.push(Source { row, width, destination })
                };
                match pattern.split_once('#') {
                    Some((start, end)) => {
                        row.widths.iter().for_each(|&n| add([start, width_digits(n), end].concat(), Some(n)))
                    }
                    None => add(pattern, None),
                }
            }
        }
    }
    table
});

/// Whether the library has a function of this name, `printf` aside.
pub fn exists(name: &str) -> bool {
    TABLE.contains_key(name)
}

/// The name of every function but `printf`, in no order.
pub fn names() -> impl Iterator<Item = &'static str> {
    TABLE.keys().map(String::as_str)
}

/// Every signature of a function; none if there is no such function.
pub fn overloads(name: &str) -> &'static [Overload] {
    let Some((name, entry)) = TABLE.get_key_value(name) else { return &[] };
    entry.overloads.get_or_init(|| {
        let mut overloads = Vec::new();
        entry.sources.iter().for_each(|source| source.expand(name, &mut overloads));
        overloads
    })
}

/// Every text that a pattern's `{a|b}` choices allow.
fn choices(pattern: &str) -> Vec<String> {
    let Some((start, rest)) = pattern.split_once('{') else { return vec![pattern.to_owned()] };
    let (options, end) = rest.split_once('}').expect("a choice is closed");
    let ends = choices(end);
    options.split('|').flat_map(|option| ends.iter().map(move |end| [start, option, end].concat())).collect()
}

impl Source {
    fn expand(&self, name: &'static str, overloads: &mut Vec<Overload>) {
        let row = self.row;
        for signature in row.signatures.split(';').flat_map(choices) {
            let (result, params) = signature.trim_end_matches(')').split_once('(').expect("a signature");
            let uses =
                |letter: char| signature.split([' ', '(', ')', ',', '*']).any(|word| word.ends_with(letter));
            let widths = |letter| if uses(letter) { row.widths } else { &[1] };
            for &t in row.types {
                for &n in self.width.as_ref().map_or(widths('n'), std::slice::from_ref) {
                    for &m in widths('m') {
                        let variables = Variables { t, d: self.destination, n, m };
                        let result = variables.read(result);
                        let params: Vec<Type> =
                            params.split_terminator(',').map(|p| variables.read(p)).collect();
                        let fits = !row.is_reinterpretation || result.size() == params[0].size();
                        if fits && overloads.iter().all(|known| known.params != params) {
                            overloads.push(Overload { name, result, params, row });
                        }
                    }
                }
            }
        }
    }
}

struct Variables {
    t: Scalar,
    d: Scalar,
    n: u8,
    m: u8,
}

impl Variables {
    fn read(&self, text: &str) -> Type {
        let text = text.trim();
        let (qualifiers, word) = text.rsplit_once(' ').unwrap_or(("", text));
        let has = |qualifier: &str| qualifiers.contains(qualifier);
        if let Some(word) = word.strip_suffix('*') {
            let pointee = match self.read(word) {
                Type::Number(scalar, _) if has("atomic") => Pointee::Atomic(scalar),
                Type::Number(scalar, width) => Pointee::Number(scalar, width),
                Type::Event => Pointee::Event,
                _ => Pointee::Void,
            };
            let spaces = [("global", Spaces::Global), ("local", Spaces::Local), ("private", Spaces::Private)];
            let unnamed = if has("const") { Spaces::Any } else { Spaces::Writable };
            let spaces = spaces.into_iter().find(|(name, _)| has(name)).map_or(unnamed, |(_, spaces)| spaces);
            return Type::Pointer(Pointer { pointee, spaces, is_const: has("const") });
        }
        if let Some(&(kind, _)) = IMAGE_TYPES.iter().find(|(_, name)| *name == word) {
            let uses = [("sample", ImageUse::Sample), ("read", ImageUse::Read), ("write", ImageUse::Write)];
            return Type::Image(
                kind,
                uses.into_iter().find(|(name, _)| has(name)).map_or(ImageUse::Query, |u| u.1),
            );
        }
        match word {
            "void" => Type::Void,
            "bool" => Type::Number(Bool, 1),
            "sampler_t" => Type::Sampler,
            "event_t" => Type::Event,
            _ => self.number(word),
        }
    }

    fn number(&self, word: &str) -> Type {
        let base = word.trim_end_matches(|c: char| c.is_ascii_digit() || c == 'n' || c == 'm');
        let width = match &word[base.len()..] {
            "n" => self.n,
            "m" => self.m,
            digits => digits.parse().unwrap_or(1),
        };
        let scalar = match base {
            "T" => self.t,
            "D" => self.d,
            "R" if width == 1 => Int,
            "R" | "S" => self.t.signed(),
            "U" => self.t.unsigned(),
            "W" => self.t.doubled(),
            _ => *NUMBERS.iter().find(|scalar| scalar.name() == base).expect("a type's name"),
        };
        Type::Number(scalar, width)
    }
}
