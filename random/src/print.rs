//! Writes a program as OpenCL C, leaving out what the kernel does not reach.

use crate::tree::*;
use crate::types::Scalar;

pub fn source(program: &Program) -> String {
    let mut printer = Printer { program, text: String::new(), depth: 0 };
    for function in program.reached(KERNEL) {
        printer.function(function);
    }
    let text = printer.text;
    let mut preamble = String::from("#pragma OPENCL FP_CONTRACT OFF\n");
    if text.contains("record") {
        let fields: String =
            program.fields.iter().enumerate().map(|(n, ty)| format!("{ty} f{n}; ")).collect();
        preamble += &format!("typedef struct {{ {fields}}} record;\n");
    }
    preamble + &text
}

struct Printer<'a> {
    program: &'a Program,
    text: String,
    depth: usize,
}

fn infix(op: Op) -> Option<&'static str> {
    Some(match op {
        Op::Add => "+",
        Op::Sub => "-",
        Op::Mul => "*",
        Op::Div => "/",
        Op::Rem => "%",
        Op::And => "&",
        Op::Or => "|",
        Op::Xor => "^",
        Op::Shl => "<<",
        Op::Shr => ">>",
        Op::Less => "<",
        Op::LessEqual => "<=",
        Op::Equal => "==",
        Op::NotEqual => "!=",
        Op::AndThen => "&&",
        Op::OrElse => "||",
        _ => return None,
    })
}

fn lowercase(name: impl std::fmt::Debug) -> String {
    format!("{name:?}").to_lowercase()
}

impl Printer<'_> {
    fn line(&mut self, line: impl AsRef<str>) {
        self.text += &format!("{}{}\n", "    ".repeat(self.depth), line.as_ref());
    }

    fn function(&mut self, id: FunctionId) {
        let function = &self.program.functions[id];
        let passed = self.program.parameters(id);
        let parameters: Vec<_> = passed.iter().map(|&variable| self.parameter(variable)).collect();
        let parameters = if passed.is_empty() { "void".into() } else { parameters.join(", ") };
        let attribute = if function.noinline { "__attribute__((noinline)) " } else { "" };
        match function.result {
            Some(ty) => self.line(format!("{attribute}{ty} f{id}({parameters}) {{")),
            None => self.line(format!("kernel void k({parameters}) {{")),
        }
        for named in self.program.named(id) {
            let Variable { name, ty, owner, space, storage } = &self.program.variables[named];
            let declaration = match storage {
                _ if *owner != id || passed.contains(&named) => continue,
                Storage::Array(length) if *space == Space::Local => format!("local {ty} {name}[{length}]"),
                Storage::Array(length) => format!("{ty} {name}[{length}] = {{0}}"),
                _ if ty.scalar == Scalar::Record && *storage == Storage::Single => {
                    format!("{ty} {name} = {{0}}")
                }
                _ => format!("{} = 0", self.parameter(named)),
            };
            self.line(format!("    {declaration};"));
        }
        self.block(&function.body);
        self.line("}");
    }

    fn parameter(&self, id: VariableId) -> String {
        let Variable { name, ty, space, storage, .. } = &self.program.variables[id];
        match storage {
            Storage::Single | Storage::Value(_) => format!("{ty} {name}"),
            _ => format!("{} {ty} *{name}", lowercase(space)),
        }
    }

    fn block(&mut self, block: &[Stmt]) {
        self.depth += 1;
        block.iter().for_each(|stmt| self.stmt(stmt));
        self.depth -= 1;
    }

    fn stmt(&mut self, Stmt { kind, exprs, blocks }: &Stmt) {
        let texts: Vec<_> = exprs.iter().map(|expr| self.expr(expr)).collect();
        match kind {
            Kind::Assign => self.line(self.assignment(&exprs[0], &exprs[1]) + ";"),
            Kind::Atomic(op) => {
                let result = texts.get(2).map(|place| format!("{place} = ")).unwrap_or_default();
                self.line(format!("{result}atomic_{}(&{}, {});", lowercase(op), texts[0], texts[1]));
            }
            Kind::Call(callee) => {
                let passed = self.program.parameters(*callee).into_iter().skip(texts.len() - 1);
                let names = passed.map(|variable| self.program.variables[variable].name.clone());
                let arguments: Vec<_> = texts[1..].iter().cloned().chain(names).collect();
                self.line(format!("{} = f{callee}({});", texts[0], arguments.join(", ")));
            }
            Kind::If => {
                self.line(format!("if ({}) {{", texts[0]));
                self.block(&blocks[0]);
                if !blocks[1].is_empty() {
                    self.line("} else {");
                    self.block(&blocks[1]);
                }
                self.line("}");
            }
            Kind::Loop(form) => {
                let [first, next] = [1, 3].map(|value| self.assignment(&exprs[0], &exprs[value]));
                if *form == Form::DoWhile {
                    self.line(format!("{first};"));
                    self.line("do {");
                    self.block(&blocks[0]);
                    return self.line(format!("}} while ({next}, {});", texts[2]));
                }
                if *form == Form::Unrolled {
                    self.line("#pragma unroll");
                }
                self.line(format!("for ({first}; {}; {next}) {{", texts[2]));
                self.block(&blocks[0]);
                self.line("}");
            }
            Kind::Switch(cases) => {
                self.line(format!("switch ({}) {{", texts[0]));
                for (case, block) in cases.iter().zip(blocks) {
                    self.line(case.map_or("default:;".into(), |value| format!("case {value}:;")));
                    self.block(block);
                }
                self.line("}");
            }
            Kind::Break => self.line("break;"),
            Kind::Continue => self.line("continue;"),
            Kind::Label(label) => self.line(format!("L{label}:;")),
            Kind::Goto(label) => self.line(format!("goto L{label};")),
            Kind::Return => {
                self.line(texts.first().map_or("return;".into(), |value| format!("return {value};")))
            }
            Kind::Barrier => self.line("barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);"),
        }
    }

    fn assignment(&self, place: &Expr, value: &Expr) -> String {
        if let Op::Load { variable, access: Access::Packed, .. } = place.op {
            let (index, name) = (self.expr(&place.args[0]), &self.program.variables[variable].name);
            return format!("vstore{}({}, {index}, {name})", place.ty.lanes, self.expr(value));
        }
        let is_compound = matches!(value.op, Op::Add | Op::Sub | Op::Mul | Op::Xor | Op::Shr | Op::Shl);
        match infix(value.op) {
            Some(sign) if is_compound && value.args[0] == *place => {
                format!("{} {sign}= {}", self.expr(place), self.expr(&value.args[1]))
            }
            _ => format!("{} = {}", self.expr(place), self.expr(value)),
        }
    }

    /// An expression that can stand beside any operator.
    fn operand(&self, expr: &Expr) -> String {
        let is_loose = infix(expr.op).is_some() || matches!(expr.op, Op::Choose | Op::Address(_));
        if is_loose { format!("({})", self.expr(expr)) } else { self.expr(expr) }
    }

    fn expr(&self, Expr { ty, op, args }: &Expr) -> String {
        let operand = |position: usize| self.operand(&args[position]);
        let call = |name: &str| {
            format!("{name}({})", args.iter().map(|arg| self.expr(arg)).collect::<Vec<_>>().join(", "))
        };
        if let Some(sign) = infix(*op) {
            return format!("{} {sign} {}", operand(0), operand(1));
        }
        match *op {
            Op::Const(value) if ty.lanes > 1 => format!("({ty})({})", constant(ty.scalar, value)),
            Op::Const(value) => constant(ty.scalar, value),
            Op::Id(id, axis) => {
                let names =
                    ["global_id", "local_id", "group_id", "global_size", "local_size", "global_offset"];
                format!("get_{}({axis})", names[id as usize])
            }
            Op::Load { variable, access, part } => {
                let Variable { name, space, ty: element, .. } = &self.program.variables[variable];
                let letter = if element.scalar == Scalar::Record { 'f' } else { 's' };
                let part = part.map(|part| format!(".{letter}{part}")).unwrap_or_default();
                let index = || self.expr(&args[0]);
                match access {
                    Access::Whole => format!("{name}{part}"),
                    Access::Element => format!("{name}[{}]{part}", index()),
                    Access::View => format!("(({} {ty} *){name})[{}]", lowercase(space), index()),
                    Access::Packed => format!("vload{}({}, {name})", ty.lanes, index()),
                }
            }
            Op::Address(variable) => format!("{} + {}", self.program.variables[variable].name, operand(0)),
            Op::Choose if ty.is_promoted() => {
                format!("({ty})({} ? {} : {})", operand(0), operand(1), operand(2))
            }
            Op::Choose => format!("{} ? {} : {}", operand(0), operand(1), operand(2)),
            Op::Convert if ty.lanes == 1 => format!("({ty}){}", operand(0)),
            Op::Convert => call(&format!("convert_{ty}")),
            Op::Saturate => call(&format!("convert_{ty}_sat")),
            Op::Swizzle { first, step } => {
                let components =
                    (0..ty.lanes).map(|lane| ((first + lane * step) % args[0].ty.lanes).to_string());
                format!("({}).s{}", self.expr(&args[0]), components.collect::<String>())
            }
            Op::Literal => call(&format!("({ty})")),
            Op::Min | Op::Max if ty.scalar.is_float() => call(&format!("f{}", lowercase(op))),
            Op::AddSat => call("add_sat"),
            Op::MulHi => call("mul_hi"),
            _ => call(&lowercase(op)),
        }
    }
}

fn constant(scalar: Scalar, value: u64) -> String {
    let digits = scalar.show(value);
    match scalar {
        Scalar::Int if value == i32::MIN as u64 => "INT_MIN".into(),
        Scalar::Long if value == i64::MIN as u64 => "LONG_MIN".into(),
        Scalar::Int | Scalar::Float | Scalar::Double => digits,
        Scalar::UInt => digits + "u",
        Scalar::Long => digits + "L",
        Scalar::ULong => digits + "UL",
        _ => format!("({}){digits}", scalar.times(1)),
    }
}
