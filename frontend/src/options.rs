//! The option strings of `clBuildProgram`, `clCompileProgram` and `clLinkProgram`.

use std::path::PathBuf;

/// The API call that an option string was given to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// `clBuildProgram` or `clCompileProgram`, which take the same options.
    Compile,
    /// `clLinkProgram`.
    Link,
}

/// An option string that cannot be used; the API reports it as `CL_INVALID_*_OPTIONS`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidOptions {
    #[error("unbalanced quotes in the options")]
    Quotes,
    #[error("unknown option '{0}'")]
    Unknown(String),
    #[error("option '{0}' needs a value")]
    MissingValue(String),
    #[error("unsupported language version '{0}': use CL1.0, CL1.1, CL1.2, CL2.0 or CL3.0")]
    Version(String),
    #[error("'-enable-link-options' needs '-create-library'")]
    LinkOptionsWithoutLibrary,
}

/// A version of OpenCL C. The discriminant is the value of `__OPENCL_C_VERSION__`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Version {
    V1_0 = 100,
    V1_1 = 110,
    #[default]
    V1_2 = 120,
    V2_0 = 200,
    V3_0 = 300,
}

const VERSIONS: [(&str, Version); 6] = [
    ("CL", Version::V1_0),
    ("CL1.0", Version::V1_0),
    ("CL1.1", Version::V1_1),
    ("CL1.2", Version::V1_2),
    ("CL2.0", Version::V2_0),
    ("CL3.0", Version::V3_0),
];

/// What becomes of a kind of warning.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WarningLevel {
    Ignored,
    Warning,
    Error,
}

const WARNING_LEVELS: [(&str, WarningLevel); 3] = [
    ("-Wno-error=", WarningLevel::Warning),
    ("-Werror=", WarningLevel::Error),
    ("-Wno-", WarningLevel::Ignored),
];

/// Parsed options. Each flag already includes the options that imply it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// The string that was parsed.
    pub text: String,
    /// `-cl-std`.
    pub version: Version,
    /// There was a `-cl-std`.
    pub names_version: bool,
    /// `-D`, `-U` and `-include` in order, each as the directive that it stands for.
    pub directives: Vec<String>,
    /// `-I`.
    pub include_folders: Vec<PathBuf>,
    /// `-g`.
    pub debug: bool,
    /// `-w`.
    pub no_warnings: bool,
    /// `-Werror`.
    pub warnings_are_errors: bool,
    /// `-Wno-NAME`, `-Werror=NAME` and `-Wno-error=NAME`, in order.
    pub warning_levels: Vec<(String, WarningLevel)>,
    /// `-cl-opt-disable` or `-O0`.
    pub no_optimization: bool,
    /// `-cl-kernel-arg-info`.
    pub kernel_arg_info: bool,
    /// `-cl-uniform-work-group-size`.
    pub uniform_work_groups: bool,
    /// `-cl-single-precision-constant`.
    pub single_precision_constants: bool,
    /// `-ffp-contract=off`.
    pub no_contraction: bool,
    /// `-cl-finite-math-only`.
    pub finite_math: bool,
    /// `-cl-unsafe-math-optimizations`.
    pub unsafe_math: bool,
    /// `-cl-fast-relaxed-math`.
    pub fast_relaxed_math: bool,
    /// `-cl-denorms-are-zero`.
    pub denormals_are_zero: bool,
    /// `-create-library`.
    pub create_library: bool,
    /// `-enable-link-options`.
    pub enable_link_options: bool,
}

type Flag = (&'static str, &'static [Step], fn(&mut Options));

const COMPILE: &[Step] = &[Step::Compile];
const LINK: &[Step] = &[Step::Link];
const BOTH: &[Step] = &[Step::Compile, Step::Link];

/// Options without a value. Those that do nothing ask for what is always done, or only permit something.
const FLAGS: &[Flag] = &[
    ("-g", BOTH, |o| o.debug = true),
    ("-g0", BOTH, |o| o.debug = false),
    ("-gline-tables-only", BOTH, |_| ()),
    ("-w", BOTH, |o| o.no_warnings = true),
    ("-Werror", BOTH, |o| o.warnings_are_errors = true),
    ("-O0", COMPILE, |o| o.no_optimization = true),
    ("-O1", COMPILE, |_| ()),
    ("-O2", COMPILE, |_| ()),
    ("-O3", COMPILE, |_| ()),
    ("-ffp-contract=off", COMPILE, |o| o.no_contraction = true),
    ("-ffp-contract=on", COMPILE, |o| o.no_contraction = false),
    ("-ffp-contract=fast", COMPILE, |o| o.no_contraction = false),
    ("-cl-opt-disable", COMPILE, |o| o.no_optimization = true),
    ("-cl-kernel-arg-info", BOTH, |o| o.kernel_arg_info = true),
    ("-cl-uniform-work-group-size", COMPILE, |o| o.uniform_work_groups = true),
    ("-cl-single-precision-constant", COMPILE, |o| o.single_precision_constants = true),
    ("-cl-fp32-correctly-rounded-divide-sqrt", COMPILE, |_| ()),
    ("-cl-strict-aliasing", COMPILE, |_| ()),
    ("-cl-mad-enable", BOTH, |_| ()),
    ("-cl-no-subgroup-ifp", BOTH, |_| ()),
    ("-cl-denorms-are-zero", BOTH, |o| o.denormals_are_zero = true),
    ("-cl-no-signed-zeros", BOTH, |_| ()),
    // The specification spelled the link option this way until version 2.2.
    ("-cl-no-signed-zeroes", BOTH, |_| ()),
    ("-cl-finite-math-only", BOTH, |o| o.finite_math = true),
    ("-cl-unsafe-math-optimizations", BOTH, |o| o.unsafe_math = true),
    ("-cl-fast-relaxed-math", BOTH, |o| o.fast_relaxed_math = true),
    ("-create-library", LINK, |o| o.create_library = true),
    ("-enable-link-options", LINK, |o| o.enable_link_options = true),
];

/// The starts of options that only tune, or ask for output from, another vendor's compiler.
const IGNORED: [&str; 6] = ["-W", "-cl-nv-", "-cl-intel-", "-fbin-", "-fno-bin-", "-save-temps"];

type Valued = (&'static str, fn(&mut Options, &str));

/// Compile options whose value is the rest of the word, or else the next word.
const VALUED: &[Valued] = &[
    ("-D", |o, value| {
        let (name, body) = value.split_once('=').unwrap_or((value, "1"));
        o.directives.push(format!("#define {name} {}", body.replace(['\n', '\r'], " ")));
    }),
    ("-U", |o, name| o.directives.push(format!("#undef {name}"))),
    ("-include", |o, path| o.directives.push(format!("#include \"{path}\""))),
    ("-I", |o, path| o.include_folders.push(path.into())),
];

/// Splits at white space, with a shell's quotes and backslashes. Other drivers give apostrophes no meaning, so a
/// lone one stays, and so do those of a character constant as in `-DSEPARATOR=','`.
fn split(text: &str) -> Option<Vec<String>> {
    let (mut words, mut word, mut in_quotes) = (Vec::new(), None::<String>, false);
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        let rest = characters.as_str();
        match character {
            _ if character.is_ascii_whitespace() && !in_quotes => words.extend(word.take()),
            '"' => (in_quotes, word) = (!in_quotes, word.or(Some(String::new()))),
            '\\' if rest.starts_with(['"', '\\']) || !in_quotes && rest.starts_with([' ', '\'']) => {
                word.get_or_insert_default().extend(characters.next());
            }
            '\'' if !in_quotes && let Some((inside, after)) = rest.split_once('\'') => {
                let is_constant = word.is_some() && inside.strip_prefix('\\').unwrap_or(inside).len() == 1;
                let quote = if is_constant { "'" } else { "" };
                word.get_or_insert_default().extend([quote, inside, quote]);
                characters = after.chars();
            }
            _ => word.get_or_insert_default().push(character),
        }
    }
    words.extend(word);
    (!in_quotes).then_some(words)
}

impl Options {
    /// Parses an option string.
    pub fn parse(text: &str, step: Step) -> Result<Options, InvalidOptions> {
        let mut options = Options { text: text.to_owned(), ..Options::default() };
        let mut words = split(text).ok_or(InvalidOptions::Quotes)?.into_iter();
        while let Some(word) = words.next() {
            if let Some((.., set)) =
                FLAGS.iter().find(|(name, steps, _)| *name == word && steps.contains(&step))
            {
                set(&mut options);
            } else if step == Step::Link {
                return Err(InvalidOptions::Unknown(word));
            } else if let Some((name, set)) = VALUED.iter().find(|(name, _)| word.starts_with(name)) {
                match &word[name.len()..] {
                    "" => set(&mut options, &words.next().ok_or(InvalidOptions::MissingValue(word))?),
                    value => set(&mut options, value),
                }
            } else if let Some(name) = word.strip_prefix("-cl-std=") {
                let known = VERSIONS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
                options.version = known.ok_or_else(|| InvalidOptions::Version(name.to_owned()))?.1;
                options.names_version = true;
            } else if let Some((prefix, level)) =
                WARNING_LEVELS.iter().find(|known| word.starts_with(known.0))
            {
                options.warning_levels.push((word[prefix.len()..].into(), *level));
            } else if word == "-s" {
                // Intel's name for the source in a debugger.
                words.next().ok_or(InvalidOptions::MissingValue(word))?;
            } else if !IGNORED.iter().any(|prefix| word.starts_with(prefix)) {
                return Err(InvalidOptions::Unknown(word));
            }
        }
        if options.enable_link_options && !options.create_library {
            return Err(InvalidOptions::LinkOptionsWithoutLibrary);
        }
        options.unsafe_math |= options.fast_relaxed_math;
        options.finite_math |= options.fast_relaxed_math;
        options.uniform_work_groups |= step == Step::Compile && options.version < Version::V2_0;
        Ok(options)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_are_quoted_as_shells_and_other_drivers_do() {
        for (text, words) in [
            (" -DA=\"1 + 2\"\r\n-D 'B=\"b c\"' ", &["-DA=1 + 2", "-D", "B=\"b c\""][..]),
            (r#"-DS=\"s\" -I/a\ b -IC:\x"#, &["-DS=\"s\"", "-I/a b", r"-IC:\x"]),
            (r"-DC=',' -DN='\n' -DW='a b' -I/o'neil", &["-DC=','", r"-DN='\n'", "-DW=a b", "-I/o'neil"]),
        ] {
            assert_eq!(split(text).unwrap(), words);
        }
        assert_eq!(Options::parse("-D\"A", Step::Compile), Err(InvalidOptions::Quotes));
    }

    #[test]
    fn each_step_takes_its_own_options() {
        assert!(Options::parse("-cl-fast-relaxed-math", Step::Link).unwrap().finite_math);
        assert!(Options::parse("-g -s a.cl -cl-nv-maxrregcount=32", Step::Compile).unwrap().debug);
        assert_eq!(Options::parse("-DA", Step::Link), Err(InvalidOptions::Unknown("-DA".into())));
        assert_eq!(Options::parse("-I", Step::Compile), Err(InvalidOptions::MissingValue("-I".into())));
        assert_eq!(Options::parse("-cl-std=CL9", Step::Compile), Err(InvalidOptions::Version("CL9".into())));
    }
}
