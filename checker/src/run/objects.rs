//! Where the objects of one launch lie, and which of them a pointer means.

use std::alloc::{Layout, alloc_zeroed, dealloc};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use ferrocl_ir::abi::scratch_bytes;
use ferrocl_ir::{ArgKind, Space};

use super::cells::{Cells, LOCAL};
use super::{Map, Run, Setup};
use crate::abi::{self, ADDRESS_MASK, Entry, Header, MOST_TAGS, TAG_SHIFT, WIDEST};
use crate::contents::{self, Contents};
use crate::description::{Description, Home};

/// No variable or argument needs more alignment than this.
const ALIGN: u64 = 1 << 16;
/// An address this near to zero came from a null pointer.
pub const NULL_REACH: u64 = 1 << 26;
/// A pointer may be stored while it is this far outside its object, as one to a one-based array or a halo is. The
/// further, the likelier that a number is taken for a pointer.
const STORED_REACH: u64 = 1 << 20;

/// Zeroed memory.
pub struct Block(*mut u8, Layout);

impl Block {
    fn new(bytes: u64) -> Option<Block> {
        // Only with the allocator's own alignment are large blocks zeroed lazily.
        let layout = Layout::from_size_align(usize::try_from(bytes.checked_add(ALIGN)?).ok()?, 1).ok()?;
        // SAFETY: the size is not zero.
        let start = unsafe { alloc_zeroed(layout) };
        (!start.is_null()).then(|| Block(start, layout))
    }

    fn start(&self) -> u64 {
        (self.0 as u64).next_multiple_of(ALIGN)
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: `new` allocated it with this layout.
        unsafe { dealloc(self.0, self.1) };
    }
}

#[derive(Clone)]
pub struct Object {
    pub variable: usize,
    pub space: Space,
    /// For a private object it counts from the frame.
    pub start: u64,
    pub size: u64,
    pub is_read_only: bool,
    /// A read-only buffer in the driver's own memory can be written all the same, and programs rely on that.
    pub takes_writes: bool,
    pub is_write_only: bool,
    pub is_freed: bool,
    pub is_written: bool,
    pub maps: Vec<Map>,
    /// Where its accesses are recorded, unless nothing writes its memory.
    pub area: Option<usize>,
    /// Nothing if every byte has a value.
    pub contents: Option<Arc<Contents>>,
}

impl Object {
    fn new(variable: usize, space: Space, start: u64, size: u64) -> Object {
        Object {
            variable,
            space,
            start,
            size,
            is_read_only: space == Space::Constant,
            takes_writes: false,
            is_write_only: false,
            is_freed: false,
            is_written: true,
            maps: Vec::new(),
            area: (space == Space::Local).then_some(LOCAL),
            contents: None,
        }
    }

    fn of_allocation(variable: usize, space: Space, contents: &Contents) -> Object {
        let Range { start, end } = contents.addresses;
        Object {
            is_freed: contents.is_freed.load(Relaxed),
            ..Object::new(variable, space, start, end - start)
        }
    }

    pub fn is_shadowed(&self) -> bool {
        matches!(self.space, Space::Private | Space::Local)
    }

    pub fn addresses(&self) -> Range<u64> {
        self.start..self.start + self.size
    }
}

/// The memory of one launch.
pub struct Memory {
    /// First those of the description, then those that pointers without tags have led to.
    pub objects: Vec<Object>,
    pub header: Header,
    pub arguments: u64,
    pub local_objects: Vec<usize>,
    last_found: usize,
    _table: Vec<Entry>,
    _block: Block,
}

impl Memory {
    /// Lays the objects out, and makes their areas. Gives nothing if there is no room.
    pub fn new(setup: &Setup, cells: &mut Cells) -> Option<Memory> {
        let description = setup.description;
        let mut local_end = u64::from(WIDEST);
        let mut objects: Vec<Object> =
            description.objects.iter().map(|object| place(setup, object, &mut local_end)).collect();
        let frame = description.frame_bytes.next_multiple_of(WIDEST.into());
        let frame = frame.next_multiple_of(description.frame_align.max(1));
        let frames = local_end.next_multiple_of(description.frame_align.max(WIDEST.into()));
        let (frame_step, copies) =
            if description.has_barrier { (frame, setup.local.iter().product()) } else { (0, 1) };
        let distance = frames + frame * copies;
        let block_offset = 3 * distance;
        let block =
            Block::new(block_offset + u64::from(description.header_offset) + size_of::<Header>() as u64)?;
        let (staging, arguments) = (block.start(), block.start() + block_offset);
        for (object, source) in objects.iter_mut().zip(&description.objects) {
            match source.home {
                Home::ArgumentBlock => object.start = arguments,
                _ if object.space == Space::Local => object.start += staging,
                _ => {}
            }
        }
        assert_eq!(cells.add_area(staging..staging + frames), LOCAL);
        share_areas(&mut objects, cells);
        let table: Vec<Entry> = objects.iter().enumerate().map(entry).collect();
        let tags = table.len().min(MOST_TAGS) as u64;
        let header = Header {
            table: table.as_ptr() as u64,
            tags,
            frames: staging + frames,
            frame_step,
            staging,
            distance,
        };
        // SAFETY: the block has room for the arguments and, at an aligned offset after them, the header.
        unsafe {
            ((arguments + u64::from(description.header_offset)) as *mut Header).write(header);
            let length = setup.kernel().argument_bytes as usize;
            tag_arguments(setup, &objects, std::slice::from_raw_parts_mut(arguments as *mut u8, length));
        }
        let local_objects =
            (0..objects.len()).filter(|&index| objects[index].space == Space::Local).collect();
        Some(Memory {
            objects,
            header,
            arguments,
            local_objects,
            last_found: 0,
            _table: table,
            _block: block,
        })
    }

    /// Where an object starts for a work-item.
    #[inline]
    pub fn start(&self, object: &Object, item: u32) -> u64 {
        let frame = || self.header.frames + u64::from(item) * self.header.frame_step;
        if object.space == Space::Private { frame() + object.start } else { object.start }
    }

    /// A word as the program should leave it in global memory: without its tag, if it is evidently a pointer.
    #[inline]
    pub fn without_tag(&self, word: u64, item: u32) -> u64 {
        let object = self.objects[..self.header.tags as usize].get((word >> TAG_SHIFT) as usize);
        let is_near = |object: &Object| {
            let offset = ((word & ADDRESS_MASK) + STORED_REACH).wrapping_sub(self.start(object, item));
            object.size > 0 && offset <= object.size + 2 * STORED_REACH
        };
        if object.is_some_and(is_near) { word & ADDRESS_MASK } else { word }
    }
}

fn pointer_argument(setup: &Setup, offset: u32) -> u64 {
    u64::from_ne_bytes(*setup.arguments[offset as usize..].first_chunk().expect("a pointer has eight bytes"))
}

/// Makes an object. A local one counts from the staging memory for now.
fn place(setup: &Setup, source: &crate::description::Object, local_end: &mut u64) -> Object {
    let new = |space, start, size| Object::new(source.variable, space, start, size);
    let mut local = |size: u64, align: u64| {
        let start = (*local_end + 1).next_multiple_of(align.max(WIDEST.into()));
        *local_end = start + size;
        new(Space::Local, start, size)
    };
    let object = match source.home {
        Home::Nowhere => new(Space::Global, 0, 0),
        Home::ArgumentBlock => new(Space::Constant, 0, setup.kernel().argument_bytes.into()),
        Home::Data { offset, size, space } => new(space, setup.data + offset, size),
        Home::Local { size, align } => local(size, align),
        Home::Scratch => local(scratch_bytes(setup.local.iter().product()), 1),
        Home::Private { offset, size } => new(Space::Private, offset, size),
        Home::Argument(index) => {
            let arg = &setup.kernel().args[index];
            match (arg.kind, setup.buffers.iter().find(|buffer| buffer.offset == arg.offset)) {
                (ArgKind::Local, Some(buffer)) => local(buffer.bytes, 1),
                (ArgKind::Pointer(space), Some(buffer)) => {
                    let addresses = buffer.start..buffer.start + buffer.bytes;
                    Object {
                        is_read_only: buffer.is_read_only || space == Space::Constant,
                        takes_writes: space == Space::Global && contents::find(buffer.start).is_some(),
                        is_write_only: buffer.is_write_only,
                        maps: buffer.maps.clone(),
                        contents: contents::find(buffer.start)
                            .filter(|contents| !contents.is_complete(addresses)),
                        ..new(space, buffer.start, buffer.bytes)
                    }
                }
                (ArgKind::Pointer(space), None)
                    if let Some(shared) = contents::find(pointer_argument(setup, arg.offset)) =>
                {
                    Object::of_allocation(source.variable, space, &shared)
                }
                (ArgKind::Image { access, .. }, Some(image))
                    if access != ferrocl_ir::ImageAccess::ReadOnly =>
                {
                    // Pixels are not followed one by one, and a buffer may share them.
                    contents::note_write(image.start, image.bytes);
                    new(Space::Global, 0, 0)
                }
                _ => new(Space::Global, 0, 0),
            }
        }
    };
    Object { is_written: source.is_written, ..object }
}

/// Gives global objects that overlap one area, if any of them is written.
fn share_areas(objects: &mut [Object], cells: &mut Cells) {
    let mut rest: Vec<&mut Object> =
        objects.iter_mut().filter(|object| !object.is_shadowed() && object.size > 0).collect();
    rest.sort_by_key(|object| object.start);
    let mut rest = &mut rest[..];
    while let Some(first) = rest.first() {
        let (start, mut end, mut count) = (first.start, first.addresses().end, 1);
        while let Some(next) = rest.get(count).filter(|next| next.start < end) {
            (end, count) = (end.max(next.addresses().end), count + 1);
        }
        let sharing;
        (sharing, rest) = rest.split_at_mut(count);
        if sharing.iter().any(|object| object.is_written) {
            let area = cells.add_area(start..end);
            sharing.iter_mut().for_each(|object| object.area = Some(area));
        }
    }
}

fn entry((index, object): (usize, &Object)) -> Entry {
    let is_plain = object.area.is_none() && object.contents.is_none() && object.maps.is_empty();
    let is_readable = is_plain && !object.is_shadowed() && !object.is_write_only && !object.is_freed;
    Entry {
        start: abi::tag(index) + object.start,
        readable: if is_readable { object.size } else { 0 },
        private: if object.space == Space::Private { object.size } else { 0 },
    }
}

fn tag_arguments(setup: &Setup, objects: &[Object], block: &mut [u8]) {
    block.copy_from_slice(&setup.arguments[..block.len()]);
    for (index, arg) in setup.kernel().args.iter().enumerate() {
        let number = Description::object_of_argument(index);
        let object = &objects[number];
        if object.size > 0 {
            let address =
                if object.space == Space::Local { object.start } else { pointer_argument(setup, arg.offset) };
            block[arg.offset as usize..][..8].copy_from_slice(&(abi::tag(number) + address).to_ne_bytes());
        }
    }
}

/// What a pointer points into.
pub enum Target {
    Object(usize),
    /// Memory of the application's that a kernel with shared memory may use, and whose extent is unknown.
    Foreign,
    Null,
    Wild,
}

impl Run<'_> {
    #[inline]
    pub(super) fn target(&mut self, pointer: u64, item: u32) -> Target {
        match pointer >> TAG_SHIFT {
            tag if tag.wrapping_sub(1) < self.memory.header.tags - 1 => Target::Object(tag as usize),
            _ => self.look_up(pointer, item),
        }
    }

    fn look_up(&mut self, address: u64, item: u32) -> Target {
        let memory = &self.memory;
        let holds = |&index: &usize| {
            let object = &memory.objects[index];
            address.wrapping_sub(memory.start(object, item)) < object.size
        };
        // Of several that overlap, the one that allows most is the least likely to be blamed wrongly.
        let leeway = |&index: &usize| {
            let object = &memory.objects[index];
            (object.addresses().end, !object.is_read_only, !object.is_write_only)
        };
        let last = Some(memory.last_found).filter(|index| memory.objects[*index].is_shadowed()).filter(holds);
        if let Some(index) = last.or_else(|| (0..memory.objects.len()).filter(holds).max_by_key(leeway)) {
            self.memory.last_found = index;
            return Target::Object(index);
        }
        if let Some(contents) = contents::find(address) {
            let mut object = Object::of_allocation(0, Space::Global, &contents);
            let known = memory.objects.iter().position(|known| known.addresses() == object.addresses());
            return Target::Object(known.unwrap_or_else(|| {
                object.area = Some(self.races.cells.add_area(object.addresses()));
                object.contents = Some(contents);
                self.memory.objects.push(object);
                self.memory.objects.len() - 1
            }));
        }
        let is_ours = address.wrapping_sub(memory.header.staging) < 3 * memory.header.distance;
        match address {
            _ if (address as i64).unsigned_abs() < NULL_REACH && !self.is_host_memory(address) => {
                Target::Null
            }
            _ if !is_ours && self.is_host_memory(address) => Target::Foreign,
            _ => Target::Wild,
        }
    }

    /// Whether the kernel may use the application's own memory, and there is some at an address.
    fn is_host_memory(&mut self, address: u64) -> bool {
        // SAFETY: it only asks for a number.
        let page_size = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as u64;
        let page = address / page_size * page_size;
        // SAFETY: asking whether a page is resident fails if it is not mapped, and fills one byte if it is.
        let is_mapped = || unsafe { libc::mincore(page as _, 1, &mut 0) } == 0;
        self.setup.reaches_other_memory
            && (self.host_pages.contains(&page) || (is_mapped() && self.host_pages.insert(page)))
    }
}
