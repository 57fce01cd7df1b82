//! A launch as a driver sees it, with the answer that it must give.

use std::fmt::Write;

use anyhow::{Result, ensure};
use ferrocl_client::sys::CL_MEM_USE_HOST_PTR;
use ferrocl_client::{Context, Memory, Range, create};
use memmap2::MmapMut;
use serde::{Deserialize, Serialize};

use crate::tree::{KERNEL, Launch, Program, Storage};
use crate::types::Scalar;
use crate::{evaluate, print};

/// Bytes after the last element that is touched, where a stray store would show.
const MARGIN: usize = 64;
/// A multiple of every page size, and more than a masked vector can overshoot.
const FENCE: usize = 1 << 16;

#[derive(Serialize, Deserialize)]
pub struct Trial {
    pub source: String,
    options: String,
    global: Vec<usize>,
    local: Vec<usize>,
    offset: Vec<usize>,
    fenced: bool,
    arguments: Vec<(String, Argument)>,
    buffers: Vec<Buffer>,
}

#[derive(Serialize, Deserialize)]
enum Argument {
    Value(Scalar, u64),
    Local(usize),
    Buffer(usize),
}

#[derive(Serialize, Deserialize)]
struct Buffer {
    name: String,
    /// What one element is made of.
    scalars: Vec<Scalar>,
    #[serde(with = "serde_bytes")]
    before: Vec<u8>,
    #[serde(with = "serde_bytes")]
    after: Vec<u8>,
}

impl Trial {
    pub fn new(program: &Program, answer: &[Vec<u8>]) -> Self {
        let Launch { dimensions, global, local, offset, fenced } = program.launch;
        let is_even = local.is_none_or(|local| (0..3).all(|axis| global[axis] % local[axis] == 0));
        let source = print::source(program);
        let mut trial = Trial {
            options: if is_even && !source.contains("generic") { "" } else { "-cl-std=CL3.0" }.into(),
            source,
            global: global[..dimensions].into(),
            local: local.map_or(Vec::new(), |local| local[..dimensions].into()),
            offset: offset[..dimensions].into(),
            fenced,
            arguments: Vec::new(),
            buffers: Vec::new(),
        };
        for variable in program.parameters(KERNEL).into_iter().map(|id| &program.variables[id]) {
            let argument = match variable.storage {
                Storage::Value(value) => Argument::Value(variable.ty.scalar, value),
                Storage::LocalArgument(length) => Argument::Local(length * variable.ty.bytes()),
                Storage::Buffer { memory } => {
                    Argument::Buffer(trial.buffer(program, memory, &answer[memory]))
                }
                _ => unreachable!("{} is no argument", variable.name),
            };
            trial.arguments.push((variable.name.clone(), argument));
        }
        trial
    }

    fn buffer(&mut self, program: &Program, id: usize, touched: &[u8]) -> usize {
        let name = program.variables[id].name.clone();
        self.buffers.iter().position(|buffer| buffer.name == name).unwrap_or_else(|| {
            let (mut contents, mut before) = (evaluate::contents(program, id), Vec::new());
            contents.extend(&mut before, touched.len().max(1) + if self.fenced { 0 } else { MARGIN });
            let after = [touched, &before[touched.len()..]].concat();
            self.buffers.push(Buffer { name, scalars: contents.scalars, before, after });
            self.buffers.len() - 1
        })
    }

    /// The launch, for people.
    pub fn describe(&self) -> String {
        let Trial { global, local, offset, options, .. } = self;
        let mut text =
            format!("global {global:?}, local {local:?}, offset {offset:?}, options \"{options}\"\n");
        for (name, argument) in &self.arguments {
            let _ = match *argument {
                Argument::Value(scalar, value) => writeln!(text, "{name} = {}", scalar.show(value)),
                Argument::Local(size) => writeln!(text, "{name}: {size} bytes"),
                Argument::Buffer(index) => {
                    let Buffer { name: buffer, before, .. } = &self.buffers[index];
                    let fence = if self.fenced { " of the host's, then a fence" } else { "" };
                    writeln!(text, "{name}: buffer {buffer}, {} bytes{fence}", before.len())
                }
            };
        }
        text
    }

    /// Runs the kernel, and says how its answer is wrong, if it is.
    pub fn run(&self, context: &Context, options: &str) -> Result<Option<String>> {
        let mut kernel = context.build(&self.source, &format!("{} {options}", self.options))?.kernel("k")?;
        let mut mappings = Vec::new();
        let create = |Buffer { before, .. }: &Buffer| match self.fenced {
            true => fenced(context, before, &mut mappings),
            false => Ok(context.buffer(before)?),
        };
        let memories: Vec<_> = self.buffers.iter().map(create).collect::<Result<_>>()?;
        for (index, (_, argument)) in self.arguments.iter().enumerate() {
            match *argument {
                Argument::Value(scalar, value) => {
                    kernel.set_bytes(index, &value.to_le_bytes()[..scalar.bytes()])?
                }
                Argument::Local(size) => kernel.set_local(index, size)?,
                Argument::Buffer(buffer) => kernel.set_memory(index, &memories[buffer])?,
            }
        }
        let (global, local, offset) = (self.global.clone(), self.local.clone(), self.offset.clone());
        let queue = context.queue()?;
        queue.launch(&kernel, &Range { global, local, offset })?.wait()?;
        for (buffer, memory) in self.buffers.iter().zip(&memories) {
            let got = queue.read(memory)?;
            if got != buffer.after {
                return Ok(Some(buffer.difference(&got)));
            }
        }
        Ok(None)
    }
}

impl Buffer {
    fn difference(&self, got: &[u8]) -> String {
        let (mut wrong, mut at, parts) = (Vec::new(), 0, self.scalars.len());
        for (number, scalar) in self.scalars.iter().cycle().enumerate() {
            if at == got.len() {
                break;
            }
            let [is, should, was] =
                [got, &self.after, &self.before].map(|bytes| scalar.show(scalar.read(&bytes[at..])));
            if is != should {
                let part = if parts > 1 { format!(" part {}", number % parts) } else { String::new() };
                wrong.push(format!(
                    "\n  {}[{}]{part} is {is}, not {should} (was {was})",
                    self.name,
                    number / parts
                ));
            }
            at += scalar.bytes();
        }
        format!("{} wrong values{}", wrong.len(), wrong[..wrong.len().min(8)].concat())
    }
}

/// A buffer in host memory, of which a read past the end is a fault.
fn fenced(context: &Context, bytes: &[u8], mappings: &mut Vec<MmapMut>) -> Result<Memory> {
    let end = bytes.len().next_multiple_of(FENCE);
    let mut mapping = MmapMut::map_anon(end + FENCE)?;
    let (data, fence) = mapping[end - bytes.len()..].split_at_mut(bytes.len());
    data.copy_from_slice(bytes);
    // SAFETY: nothing of ours reads the fence, and the caller keeps the mapping for as long as the buffer.
    let memory = unsafe {
        ensure!(libc::mprotect(fence.as_mut_ptr().cast(), FENCE, libc::PROT_NONE) == 0, "mprotect failed");
        let (driver, host) = (context.driver(), data.as_mut_ptr().cast());
        Memory::from_raw(
            driver,
            create!(driver, clCreateBuffer(context.raw(), CL_MEM_USE_HOST_PTR, data.len(), host))?,
        )
    };
    mappings.push(mapping);
    Ok(memory)
}
