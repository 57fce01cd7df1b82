//! A kernel test: a source, a range, arguments in order, and the values expected.

use ferrocl_client::{ImageFormat, Memory, Pod, Range, Result};

use super::element::{Element, difference};
use super::{Target, hot_targets, targets};

/// What an output buffer holds before the launch, so that a missing store shows.
const UNWRITTEN: u8 = 0xA5;

#[derive(Clone)]
struct Data {
    initial: Vec<u8>,
    expected: Option<Vec<u8>>,
    difference: fn(&[u8], &[u8]) -> Option<String>,
    image: Option<(ImageFormat, [usize; 2])>,
}

impl Data {
    fn new<T: Element>(initial: &[T]) -> Self {
        Self { initial: bytes(initial), expected: None, difference: difference::<T>, image: None }
    }
}

#[derive(Clone)]
enum Argument {
    Value(Vec<u8>),
    Local(usize),
    Memory(Data),
}

/// One launch. By default it runs one work-item of the kernel named `k`.
#[derive(Clone)]
#[must_use = "a test does nothing until it is run"]
pub struct Test {
    source: Vec<u8>,
    options: String,
    kernel: String,
    range: Range,
    arguments: Vec<Argument>,
    is_hot_too: bool,
}

/// What each buffer and image held after a launch.
pub struct Outputs(Vec<Vec<u8>>);

impl Outputs {
    /// The contents of the kernel's argument number `index`.
    pub fn get<T: Pod>(&self, index: usize) -> Vec<T> {
        assert!(!self.0[index].is_empty(), "argument {index} is not a buffer");
        bytemuck::pod_collect_to_vec(&self.0[index])
    }
}

fn bytes<T: Pod>(values: &[T]) -> Vec<u8> {
    bytemuck::cast_slice(values).to_vec()
}

fn unwritten<T: Pod>(count: usize) -> Vec<T> {
    bytemuck::pod_collect_to_vec(&vec![UNWRITTEN; count * size_of::<T>()])
}

impl Test {
    pub fn new(source: impl AsRef<[u8]>) -> Self {
        let (source, range) = (source.as_ref().to_vec(), Range::new(&[1], &[]));
        Self {
            source,
            options: String::new(),
            kernel: "k".into(),
            range,
            arguments: Vec::new(),
            is_hot_too: false,
        }
    }

    pub fn options(self, options: &str) -> Self {
        Self { options: options.into(), ..self }
    }

    /// Also runs the variants that a kernel gets once it is hot.
    pub fn hot_too(self) -> Self {
        Self { is_hot_too: true, ..self }
    }

    pub fn kernel(self, name: &str) -> Self {
        Self { kernel: name.into(), ..self }
    }

    pub fn global(mut self, size: impl AsRef<[usize]>) -> Self {
        self.range.global = size.as_ref().to_vec();
        self
    }

    pub fn local(mut self, size: impl AsRef<[usize]>) -> Self {
        self.range.local = size.as_ref().to_vec();
        self
    }

    pub fn offset(mut self, offset: impl AsRef<[usize]>) -> Self {
        self.range.offset = offset.as_ref().to_vec();
        self
    }

    fn argument(mut self, argument: Argument) -> Self {
        self.arguments.push(argument);
        self
    }

    /// The next argument is passed by value. An array makes a vector or a struct; `0usize` a null buffer.
    pub fn scalar<T: Pod>(self, value: T) -> Self {
        self.argument(Argument::Value(bytes(&[value])))
    }

    /// The next argument is `size` bytes of local memory.
    pub fn local_memory(self, size: usize) -> Self {
        self.argument(Argument::Local(size))
    }

    /// The next argument is a buffer that starts with these values.
    pub fn buffer<T: Element>(self, initial: &[T]) -> Self {
        self.argument(Argument::Memory(Data::new(initial)))
    }

    /// The next argument is a buffer for `count` results, to be read from the [`Outputs`].
    pub fn output<T: Element>(self, count: usize) -> Self {
        self.buffer(&unwritten::<T>(count))
    }

    /// The next argument is a buffer that the kernel must fill with exactly these values.
    pub fn expect<T: Element>(self, expected: &[T]) -> Self {
        self.update(&unwritten(expected.len()), expected)
    }

    /// The next argument is a buffer that the kernel must change from `initial` to `expected`.
    pub fn update<T: Element>(self, initial: &[T], expected: &[T]) -> Self {
        assert_eq!(initial.len(), expected.len());
        self.argument(Argument::Memory(Data { expected: Some(bytes(expected)), ..Data::new(initial) }))
    }

    /// The next argument is a 2D image that starts with these pixels.
    pub fn image<T: Element>(self, format: ImageFormat, size: [usize; 2], pixels: &[T]) -> Self {
        self.argument(Argument::Memory(Data { image: Some((format, size)), ..Data::new(pixels) }))
    }

    /// Runs on every target, and asserts the expected values and the same bits in every buffer.
    #[track_caller]
    pub fn run(&self) -> Outputs {
        let mut all = self.run_each();
        let reference = &targets()[0].settings;
        for (target, outputs) in self.targets().zip(&all).skip(1) {
            let heading = format!("`{}` against `{reference}`", target.settings);
            self.compare(&heading, outputs, |index, _| Some(&all[0].0[index]));
        }
        all.swap_remove(0)
    }

    /// Like [`run`](Self::run), for results that may differ between targets, such as the order of atomics.
    #[track_caller]
    pub fn run_each(&self) -> Vec<Outputs> {
        let mut all = Vec::new();
        for target in self.targets() {
            let outputs = match self.launch(target) {
                Ok(outputs) => outputs,
                Err(error) => self.fail(&format!("`{}`: {error}", target.settings)),
            };
            self.compare(&format!("`{}`", target.settings), &outputs, |_, data| data.expected.as_ref());
            all.push(outputs);
        }
        all
    }

    fn targets(&self) -> impl Iterator<Item = &'static Target> {
        targets().iter().chain(self.is_hot_too.then(hot_targets).into_iter().flatten())
    }

    #[track_caller]
    fn compare<'a>(
        &'a self,
        heading: &str,
        outputs: &Outputs,
        wanted: impl Fn(usize, &'a Data) -> Option<&'a Vec<u8>>,
    ) {
        for (index, argument) in self.arguments.iter().enumerate() {
            if let Argument::Memory(data) = argument
                && let Some(want) = wanted(index, data)
                && let Some(difference) = (data.difference)(&outputs.0[index], want)
            {
                self.fail(&format!("{heading}, argument {index}: {difference}"));
            }
        }
    }

    #[track_caller]
    fn fail(&self, message: &str) -> ! {
        let source = String::from_utf8_lossy(&self.source);
        panic!(
            "{message}\nkernel `{}`, options `{}`, {:?}\n{source:.4000}",
            self.kernel, self.options, self.range
        )
    }

    fn launch(&self, Target { context, queue, .. }: &Target) -> Result<Outputs> {
        let mut kernel = context.build(&self.source, &self.options)?.kernel(&self.kernel)?;
        let bind = |(index, argument): (usize, &Argument)| -> Result<Option<Memory>> {
            match argument {
                Argument::Value(bytes) => kernel.set_bytes(index, bytes).map(|()| None),
                Argument::Local(size) => kernel.set_local(index, *size).map(|()| None),
                Argument::Memory(data) => {
                    let memory = match data.image {
                        Some((format, size)) => context.image(format, size, &data.initial)?,
                        None => context.buffer(&data.initial)?,
                    };
                    kernel.set_memory(index, &memory).map(|()| Some(memory))
                }
            }
        };
        let objects: Vec<_> = self.arguments.iter().enumerate().map(bind).collect::<Result<_>>()?;
        queue.launch(&kernel, &self.range)?.wait()?;
        let read =
            |memory: &Option<Memory>| memory.as_ref().map_or(Ok(Vec::new()), |memory| queue.read(memory));
        objects.iter().map(read).collect::<Result<_>>().map(Outputs)
    }
}
