//! A kernel's launch and arguments, with answers worked out on the host, and how it is timed.

use anyhow::{Result, ensure};
use ferrocl_client::{Context, ImageFormat, Kernel, Memory, Pod, Queue, Range};

use crate::benchmark::{Figure, best_time, timed};

/// An output is checked at both ends and at about this many places between, or in full if it is short.
const SAMPLES: usize = 8192;
const END: usize = 256;
/// What an output holds before the launch, so that a missing store shows.
const UNWRITTEN: u8 = 0xA5;

pub trait Number: Pod + Into<f64> {}
impl<T: Pod + Into<f64>> Number for T {}

#[derive(Default)]
struct Data {
    initial: Vec<u8>,
    image: Option<(ImageFormat, [usize; 2])>,
    expected: Option<Expected>,
}

struct Expected {
    samples: Vec<(usize, f64)>,
    element: fn(&[u8], usize) -> f64,
}

enum Argument {
    Value(Vec<u8>),
    Local(usize),
    Memory(Data),
}

pub struct Case {
    range: Range,
    arguments: Vec<Argument>,
    relative_error: f64,
    absolute_error: f64,
    outliers: f64,
}

/// A case that has been built and launched once.
pub struct Launched<'a> {
    case: &'a Case,
    queue: Queue,
    kernel: Kernel,
    objects: Vec<Option<Memory>>,
    /// Milliseconds from the source to the end of that launch.
    pub first: f64,
}

impl Case {
    /// An empty `local` leaves the size to the driver. The arguments follow in order.
    pub fn new(global: &[usize], local: &[usize]) -> Self {
        let range = Range::new(global, local);
        Self { range, arguments: Vec::new(), relative_error: 0.0, absolute_error: 0.0, outliers: 0.0 }
    }

    fn argument(mut self, argument: Argument) -> Self {
        self.arguments.push(argument);
        self
    }

    pub fn scalar<T: Pod>(self, value: T) -> Self {
        self.argument(Argument::Value(bytemuck::bytes_of(&value).to_vec()))
    }

    /// Arguments of type `int` or `uint`.
    pub fn ints(self, values: &[usize]) -> Self {
        values.iter().fold(self, |case, &value| case.scalar(value as u32))
    }

    pub fn local_memory(self, size: usize) -> Self {
        self.argument(Argument::Local(size))
    }

    pub fn input<T: Pod>(self, values: &[T]) -> Self {
        self.argument(Argument::Memory(Data {
            initial: bytemuck::cast_slice(values).to_vec(),
            ..Data::default()
        }))
    }

    /// A buffer of `count` results, where `answer` gives the right one for an index.
    pub fn output<T: Number>(self, count: usize, answer: impl Fn(usize) -> T) -> Self {
        self.filled_output(UNWRITTEN, count, answer)
    }

    /// Like [`output`](Self::output), for a buffer that has to start at zero.
    pub fn accumulator<T: Number>(self, count: usize, answer: impl Fn(usize) -> T) -> Self {
        self.filled_output(0, count, answer)
    }

    fn filled_output<T: Number>(self, fill: u8, count: usize, answer: impl Fn(usize) -> T) -> Self {
        // An odd step reaches every lane of a vector.
        let between = (0..count).step_by((count / SAMPLES) | 1);
        let places = (0..END.min(count)).chain(between).chain(count.saturating_sub(END)..count);
        let element = |bytes: &[u8], index: usize| {
            bytemuck::pod_read_unaligned::<T>(&bytes[index * size_of::<T>()..][..size_of::<T>()]).into()
        };
        let expected =
            Expected { samples: places.map(|index| (index, answer(index).into())).collect(), element };
        let initial = vec![fill; count * size_of::<T>()];
        self.argument(Argument::Memory(Data { initial, image: None, expected: Some(expected) }))
    }

    /// Makes the last argument a 2D image.
    pub fn in_image(mut self, format: ImageFormat, size: [usize; 2]) -> Self {
        match self.arguments.last_mut() {
            Some(Argument::Memory(data)) => data.image = Some((format, size)),
            _ => panic!("the last argument is not an input or an output"),
        }
        self
    }

    /// Allows an error of `tolerance * (1 + |answer|)`.
    pub fn within(self, tolerance: f64) -> Self {
        Self { relative_error: tolerance, absolute_error: tolerance, ..self }
    }

    /// Allows a pixel to round either way.
    pub fn off_by_one(self) -> Self {
        Self { absolute_error: 1.0, ..self }
    }

    /// Allows 1% of results to differ, where fusing a multiply and an add can flip a comparison.
    pub fn chaotic(self) -> Self {
        Self { outliers: 0.01, ..self }
    }

    pub fn measure(&self, context: &Context, source: &str, name: &str) -> Result<Figure> {
        let launched = self.first_result(context, source, name)?;
        let value = best_time(|| launched.run())?;
        // A driver may compile a hot kernel again, so its last answer is checked as well as its first.
        self.reset(&launched.queue, &launched.objects)?;
        launched.run()?;
        launched.check()?;
        Ok(Figure { value, first: Some(launched.first) })
    }

    pub fn first_result(&self, context: &Context, source: &str, name: &str) -> Result<Launched<'_>> {
        let queue = context.queue()?;
        let create = |argument: &Argument| match argument {
            Argument::Memory(Data { initial, image: Some((format, size)), .. }) => {
                Some(context.image(*format, *size, initial))
            }
            Argument::Memory(data) => Some(context.buffer(&data.initial)),
            _ => None,
        };
        let objects: Vec<_> =
            self.arguments.iter().map(|a| create(a).transpose()).collect::<Result<_, _>>()?;
        // Some drivers put off a buffer's first copy until it is used.
        self.reset(&queue, &objects)?;
        let (kernel, first) = timed(|| {
            let mut kernel = context.build(source, "")?.kernel(name)?;
            for (index, pair) in self.arguments.iter().zip(&objects).enumerate() {
                match pair {
                    (_, Some(memory)) => kernel.set_memory(index, memory)?,
                    (Argument::Value(bytes), _) => kernel.set_bytes(index, bytes)?,
                    (Argument::Local(size), _) => kernel.set_local(index, *size)?,
                    (Argument::Memory(_), None) => unreachable!("each has an object"),
                }
            }
            queue.launch(&kernel, &self.range)?.wait()?;
            Ok(kernel)
        })?;
        let launched = Launched { case: self, queue, kernel, objects, first };
        launched.check()?;
        Ok(launched)
    }

    fn memory<'a>(&'a self, objects: &'a [Option<Memory>]) -> impl Iterator<Item = (&'a Data, &'a Memory)> {
        self.arguments.iter().zip(objects).filter_map(|pair| match pair {
            (Argument::Memory(data), Some(memory)) => Some((data, memory)),
            _ => None,
        })
    }

    fn reset(&self, queue: &Queue, objects: &[Option<Memory>]) -> Result<()> {
        for (data, buffer) in self.memory(objects).filter(|(data, _)| data.image.is_none()) {
            queue.write(buffer, &data.initial)?;
        }
        Ok(())
    }
}

impl Launched<'_> {
    pub fn run(&self) -> Result<()> {
        Ok(self.queue.launch(&self.kernel, &self.case.range)?.wait()?)
    }

    fn check(&self) -> Result<()> {
        let Case { relative_error, absolute_error, outliers, .. } = self.case;
        for (data, memory) in self.case.memory(&self.objects) {
            let Some(Expected { samples, element }) = &data.expected else { continue };
            let bytes = self.queue.read::<u8>(memory)?;
            let mut wrong = samples.clone();
            wrong.retain(|&(index, answer)| {
                let error = (element(&bytes, index) - answer).abs();
                error.is_nan() || error > absolute_error + relative_error * answer.abs()
            });
            if let Some(&(index, answer)) = wrong.first() {
                let (count, got) = (wrong.len(), element(&bytes, index));
                ensure!(
                    count as f64 <= outliers * samples.len() as f64,
                    "{count} of {} checked values are wrong: [{index}] is {got}, not {answer}",
                    samples.len()
                );
            }
        }
        Ok(())
    }
}
