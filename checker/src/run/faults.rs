//! Counts a launch's faults, and puts the first at each place into words.

use std::mem::{Discriminant, discriminant, offset_of};
use std::path::Path;

use ferrocl_ir::abi::Image;
use ferrocl_ir::{ArgKind, ImageKind, Loc, Space};
use rustc_hash::FxHashMap;

use super::Run;
use super::races::{Actor, COPIER, Order};
use super::record::Record;
use crate::abi::variable_of;
use crate::description::{Variable, What};
use crate::report::{Call, Finding, Kind, Place, Position, counted};
use crate::session;

/// A byte of an object, or one that should have been.
#[derive(Clone, Copy)]
pub struct At {
    pub object: usize,
    pub offset: i64,
}

#[derive(Clone, Copy)]
pub enum Fault {
    Outside(At),
    Pixel {
        data: u64,
        position: [i32; 3],
    },
    Null {
        pointer: u64,
    },
    Wild,
    Misaligned(At),
    ReadOnly(At),
    WriteOnly(At),
    Freed(At),
    Mapped {
        at: At,
        is_for_writing: bool,
    },
    Race {
        at: At,
        other: Record,
        order: Order,
    },
    /// Only `count` of those who should meet at a barrier do.
    Divergence {
        absent: u32,
        count: usize,
        of: usize,
    },
    BeforeWait {
        at: At,
        copy: Actor,
    },
    NeverAwaited,
    PartialCopy {
        count: usize,
    },
    UnequalCopy {
        first: Actor,
    },
    /// An uninitialised value is used as its site says, or stored in global memory.
    Use {
        origin: u32,
    },
    Leak {
        at: Option<At>,
        origin: u32,
    },
    Division,
    NotFinite {
        is_nan: bool,
    },
}

/// The site, the sort of fault, and what else tells two apart.
type Key = (u32, Discriminant<Fault>, [usize; 2]);

#[derive(Default)]
pub struct Faults {
    /// The session's number for each finding, and its repeats.
    seen: FxHashMap<Key, (usize, u64)>,
    /// How many accesses have not been carried out.
    pub strays: u64,
}

impl Faults {
    pub fn finish(self) {
        session::end_launch(self.seen.into_values());
    }
}

/// A finding's parts, before they have their work-items and positions.
struct Words {
    kind: Kind,
    message: String,
    /// What it is about.
    subject: String,
    other: Option<Place>,
}

impl Run<'_> {
    #[cold]
    pub(super) fn report(&mut self, actor: Actor, fault: Fault) {
        let detail = match fault {
            Fault::Race { at, other, .. } => [at.object, self.races.author(other).0.site as usize],
            Fault::Outside(at) | Fault::ReadOnly(at) => [at.object, 0],
            _ => [0; 2],
        };
        let key = (actor.site, discriminant(&fault), detail);
        if let Some((_, repeats)) = self.faults.seen.get_mut(&key) {
            *repeats += 1;
            return;
        }
        let Words { kind, message, subject, other } = self.words(actor, fault);
        let place = self.place(message, actor, self.group.number, true);
        let kernel = Some(self.setup.kernel().name.clone());
        let finding =
            Finding { kind, kernel, subject, places: [place].into_iter().chain(other).collect(), count: 1 };
        self.faults.seen.insert(key, (session::record(finding), 0));
    }

    fn words(&self, actor: Actor, fault: Fault) -> Words {
        let (site, number) = (self.site(actor), self.group.number);
        let plain = |kind, message| Words { kind, message, subject: String::new(), other: None };
        let about = |kind, at: At, problem: String| Words {
            subject: self.variable(at).name.clone(),
            ..plain(kind, format!("{} {}, {problem}", self.action(actor), self.spot(at)))
        };
        let related = |message: &str, other: Actor| Some(self.place(message.into(), other, number, true));
        match fault {
            Fault::Outside(at) => about(Kind::OutOfBounds, at, format!("which has {}", self.extent(at))),
            Fault::Pixel { data, position } => {
                plain(Kind::OutOfBounds, self.stray_pixel(site.what, data, position))
            }
            Fault::Null { pointer } => {
                plain(Kind::NullPointer, format!("{} through {}", self.action(actor), self.null(pointer)))
            }
            Fault::Wild => {
                plain(Kind::OutOfBounds, format!("{} through a pointer into no object", self.action(actor)))
            }
            Fault::Misaligned(at) => {
                let (name, align) = (&self.variable(at).name, site.bytes);
                plain(
                    Kind::Misaligned,
                    format!(
                        "a pointer to byte {} of {name} is used as a type that is aligned to {align} bytes",
                        at.offset
                    ),
                )
            }
            Fault::ReadOnly(at) if self.memory.objects[at.object].space == Space::Constant => {
                about(Kind::ReadOnly, at, "which is constant".into())
            }
            Fault::ReadOnly(at) => {
                about(Kind::ReadOnly, at, "which was created with CL_MEM_READ_ONLY".into())
            }
            Fault::WriteOnly(at) => {
                about(Kind::WriteOnly, at, "which was created with CL_MEM_WRITE_ONLY".into())
            }
            Fault::Freed(at) => about(Kind::Released, at, "which has been freed".into()),
            Fault::Mapped { at, is_for_writing } => about(
                Kind::Mapped,
                at,
                format!(
                    "which the host has mapped for {}",
                    if is_for_writing { "writing" } else { "reading" }
                ),
            ),
            Fault::Race { at, other, order } => self.race(actor, at, other, order),
            Fault::Divergence { absent, count, of } => {
                let party = if site.what == What::SubGroupBarrier { "sub-group" } else { "group" };
                let absent = self.work_item(absent, number);
                plain(
                    Kind::Divergence,
                    format!(
                        "only {count} of the {party}'s {of} work-items reach this barrier; {absent} does not"
                    ),
                )
            }
            Fault::BeforeWait { at, copy } => Words {
                other: related("the copy starts here", copy),
                ..about(Kind::AsyncCopy, at, "before the wait for an asynchronous copy of it".into())
            },
            Fault::NeverAwaited => {
                plain(Kind::AsyncCopy, "the kernel ends without waiting for this copy".into())
            }
            Fault::PartialCopy { count } => plain(
                Kind::Divergence,
                format!("only {count} of the group's {} work-items reach this copy", self.group.items),
            ),
            Fault::UnequalCopy { first } => Words {
                other: related("the first to get here had others", first),
                ..plain(
                    Kind::AsyncCopy,
                    "the work-items of a group give this copy different arguments".into(),
                )
            },
            Fault::Use { origin } => self.uninitialised(
                origin,
                match site.what {
                    What::Branch => "decides a branch",
                    What::Colour => "is written to an image",
                    _ => "is used in an address",
                },
            ),
            Fault::Leak { at, origin } => self.uninitialised(
                origin,
                &format!("is stored {}", at.map_or("in shared memory".into(), |at| self.spot(at))),
            ),
            Fault::Division => plain(Kind::DivisionByZero, "integer division by zero".into()),
            Fault::NotFinite { is_nan } => plain(
                Kind::Nan,
                format!("finite numbers give {}", if is_nan { "a NaN" } else { "an infinity" }),
            ),
        }
    }

    fn race(&self, actor: Actor, at: At, other: Record, order: Order) -> Words {
        let (other, group, has_chain) = self.races.author(other);
        let is_local = self.memory.objects[at.object].space == Space::Local;
        let (kind, reason) = match order {
            Order::Unfenced if is_local => (Kind::Fence, "; the barrier between lacks CLK_LOCAL_MEM_FENCE"),
            Order::Unfenced => (Kind::Fence, "; the barrier between lacks CLK_GLOBAL_MEM_FENCE"),
            _ if group == self.group.number => (Kind::Race, ", with no barrier between"),
            _ => (Kind::Race, ", in another group"),
        };
        let message = format!("data race: {} {}", self.action(actor), self.spot(at));
        let other = self.place(
            format!("the other access is this {}{reason}", self.action(other)),
            other,
            group,
            has_chain,
        );
        Words { kind, message, subject: self.variable(at).name.clone(), other: Some(other) }
    }

    fn uninitialised(&self, origin: u32, consequence: &str) -> Words {
        let index = variable_of(origin);
        let Variable { name, loc, .. } = &self.setup.description.variables[index];
        let is_global =
            self.memory.objects.iter().any(|object| object.variable == index && !object.is_shadowed());
        let message = format!(
            "it comes from {name}{}",
            if is_global { ", from a part that nothing has written" } else { "" }
        );
        Words {
            kind: Kind::Uninitialised,
            message: format!("an uninitialised value {consequence}"),
            subject: name.clone(),
            other: Some(Place { message, position: self.position(*loc), ..Place::default() }),
        }
    }

    fn variable(&self, at: At) -> &Variable {
        &self.setup.description.variables[self.memory.objects[at.object].variable]
    }

    /// Such as "read of 4 bytes".
    fn action(&self, actor: Actor) -> String {
        let site = self.site(actor);
        let verb = match site.what {
            What::Read => "read",
            What::Write => "write",
            _ => "update",
        };
        format!(
            "{}{verb} of {}",
            if site.sync.is_atomic { "atomic " } else { "" },
            counted(site.bytes.into(), "byte")
        )
    }

    /// Such as "at index 3 of `tile`".
    fn spot(&self, at: At) -> String {
        match self.variable(at) {
            Variable { name, element: 0, .. } if at.offset == 0 => format!("at {name}"),
            Variable { name, element: 0, .. } => format!("at byte {} of {name}", at.offset),
            Variable { name, element, .. } => {
                format!("at index {} of {name}", at.offset.div_euclid(*element as i64))
            }
        }
    }

    fn extent(&self, at: At) -> String {
        match (self.memory.objects[at.object].size, self.variable(at).element) {
            (size, 0 | 1) => counted(size, "byte"),
            (size, element) => format!("{} ({size} bytes)", counted(size / element, "element")),
        }
    }

    fn argument<const N: usize>(&self, offset: usize) -> [u8; N] {
        *self.setup.arguments[offset..].first_chunk().expect("an argument lies within the block")
    }

    fn null(&self, pointer: u64) -> String {
        let args = self.setup.kernel().args.iter();
        let nulls = args.filter(|arg| {
            matches!(arg.kind, ArgKind::Pointer(_)) && self.argument(arg.offset as usize) == [0; 8]
        });
        let names: Vec<String> = nulls.map(|arg| format!("`{}`", arg.name)).collect();
        let hint = if names.is_empty() {
            String::new()
        } else {
            format!("; null was passed for {}", names.join(" and "))
        };
        format!("a null pointer, at byte {}{hint}", pointer as i64)
    }

    fn stray_pixel(&self, what: What, data: u64, position: [i32; 3]) -> String {
        let verb = if what == What::Read { "read" } else { "write" };
        let describe = |arg: &ferrocl_ir::KernelArg| {
            let (ArgKind::Image { kind, .. }, offset) = (arg.kind, arg.offset as usize) else { return None };
            let axes: &[usize] = match kind {
                ImageKind::D1 | ImageKind::D1Buffer => &[0],
                ImageKind::D1Array => &[0, 2],
                ImageKind::D2 | ImageKind::D2Depth => &[0, 1],
                _ => &[0, 1, 2],
            };
            let fields = [offset_of!(Image, width), offset_of!(Image, height), offset_of!(Image, depth)];
            let size: Vec<_> = axes
                .iter()
                .map(|&axis| u32::from_ne_bytes(self.argument(offset + fields[axis])).to_string())
                .collect();
            let (pixel, size) = (tuple(axes.iter().map(|&axis| position[axis])), size.join(" x "));
            (self.argument(offset) == data.to_ne_bytes())
                .then(|| format!("{verb} of pixel {pixel} of `{}`, whose size is {size}", arg.name))
        };
        self.setup
            .kernel()
            .args
            .iter()
            .find_map(describe)
            .unwrap_or_else(|| format!("{verb} outside an image"))
    }

    fn work_item(&self, item: u32, group: u64) -> String {
        let (bounds, launch) = (self.setup.group(group), self.setup.launch);
        let axes = 0..launch.work_dim as usize;
        let group = tuple(axes.clone().map(|axis| bounds.start[axis] / self.setup.local[axis]));
        if item == COPIER {
            return format!("a copy for group {group}");
        }
        let [width, height, _] = [0, 1, 2].map(|axis| bounds.end[axis] - bounds.start[axis]);
        let local =
            [u64::from(item) % width, u64::from(item) / width % height, u64::from(item) / width / height];
        let global =
            tuple(axes.clone().map(|axis| launch.global_offset[axis] + bounds.start[axis] + local[axis]));
        format!("work-item {global} (local id {} in group {group})", tuple(axes.map(|axis| local[axis])))
    }

    fn position(&self, loc: Loc) -> Option<Position> {
        let file = self.setup.module.files.get(usize::from(loc.file)).filter(|_| loc.line != 0)?;
        let read = || {
            // `#line` may name a pipe or a device, whose bytes are the program's or never end.
            let bytes = Path::new(&file.name).is_file().then(|| std::fs::read(&file.name))?.ok()?;
            Some(String::from_utf8_lossy(&bytes).into_owned())
        };
        let line = |text: &str| text.lines().nth(loc.line as usize - 1).map(str::to_owned);
        let text = file.text.as_deref().map_or_else(|| line(&read()?), line);
        Some(Position::new(file.name.clone(), loc.line, loc.column.into(), text.as_deref()))
    }

    fn place(&self, message: String, actor: Actor, group: u64, has_chain: bool) -> Place {
        let (site, Self { setup, .. }) = (self.site(actor), self);
        let mut calls = setup.description.chain(site.function, actor.chain.into());
        // The last call is the driver's own, of the kernel.
        calls.truncate(if has_chain && setup.description.chains > 0 {
            calls.len().saturating_sub(1)
        } else {
            0
        });
        let call = |(callee, caller): (ferrocl_ir::Func, crate::description::Caller)| Call {
            function: setup.module.functions[callee].name.clone(),
            position: self.position(caller.loc),
        };
        Place {
            message,
            position: self.position(site.loc),
            work_item: Some(self.work_item(actor.item, group)),
            calls: calls.into_iter().map(call).collect(),
        }
    }
}

/// One number, or several in brackets.
fn tuple<T: ToString>(numbers: impl Iterator<Item = T>) -> String {
    let numbers: Vec<String> = numbers.map(|number| number.to_string()).collect();
    if numbers.len() == 1 { numbers.concat() } else { format!("({})", numbers.join(", ")) }
}
