//! Building, compiling and linking.

use super::prelude::*;

fn build_info(program: &Program, name: cl_program_build_info) -> i32 {
    info!(clGetProgramBuildInfo(program.raw(), driver().device(), name)).value()
}

fn compile(context: &Context, source: &str) -> Program {
    let (program, header) = (context.program(source).unwrap(), context.program("int twice(int);").unwrap());
    let mut name = c"twice.h".as_ptr();
    ok!(clCompileProgram(program.raw(), 0, null(), null(), 1, &header.raw(), &mut name, None, null_mut()));
    program
}

/// The first word that the kernel `k` writes.
pub fn answer(context: &Context, program: &Program) -> i32 {
    let (queue, mut kernel, out) =
        (context.queue().unwrap(), program.kernel("k").unwrap(), context.buffer(&[0]).unwrap());
    kernel.set_memory(0, &out).unwrap();
    queue.launch(&kernel, &Range::new(&[1], &[])).unwrap();
    queue.read(&out).unwrap()[0]
}

#[test]
fn objects_and_libraries_link_also_from_their_binaries() {
    let context = context();
    let caller = compile(&context, "#include \"twice.h\"\nkernel void k(global int *o) { *o = twice(21); }");
    let callee = compile(&context, "int twice(int n) { return 2 * n; }");
    let options = c"-create-library".as_ptr();
    let library =
        new!(Program, clLinkProgram(context.raw(), 0, null(), options, 1, &callee.raw(), None, null_mut()));
    let library = context.program_from_binary(&library.binary().unwrap()).unwrap();
    assert_eq!(build_info(&library, CL_PROGRAM_BINARY_TYPE), CL_PROGRAM_BINARY_TYPE_LIBRARY as i32);
    let inputs = [caller.raw(), library.raw()];
    let linked =
        new!(Program, clLinkProgram(context.raw(), 0, null(), null(), 2, inputs.as_ptr(), None, null_mut()));
    assert_eq!(answer(&context, &linked), 42);

    let mut status = 0;
    let failed =
        cl!(clLinkProgram(context.raw(), 0, null(), null(), 1, &caller.raw(), None, null_mut(), &mut status));
    assert_eq!(status, CL_LINK_PROGRAM_FAILURE);
    assert!(
        info!(clGetProgramBuildInfo(failed, driver().device(), CL_PROGRAM_BUILD_LOG))
            .text()
            .contains("twice")
    );
    ok!(clReleaseProgram(failed));
    refused! {
        CL_INVALID_OPERATION: new clLinkProgram(context.raw(), 0, null(), null(), 1, &linked.raw(), None, null_mut());
        CL_INVALID_LINKER_OPTIONS: new clLinkProgram(context.raw(), 0, null(), c"-DX".as_ptr(), 1, &callee.raw(), None, null_mut());
        CL_INVALID_PROGRAM_EXECUTABLE: new clCreateKernel(caller.raw(), c"k".as_ptr());
    }
}

#[test]
fn a_program_is_built_again_only_when_it_has_no_kernels() {
    let context = context();
    let program = context.program("kernel void k(global int *o) { *o = N; }").unwrap();
    let status = |options| {
        (
            program.build(options).err().and_then(|error| error.status()),
            build_info(&program, CL_PROGRAM_BUILD_STATUS),
        )
    };
    assert_eq!(build_info(&program, CL_PROGRAM_BUILD_STATUS), CL_BUILD_NONE);
    assert_eq!(status("-nonsense"), (Some(CL_INVALID_BUILD_OPTIONS), CL_BUILD_ERROR));
    assert_eq!(status("-DN=1"), (None, CL_BUILD_SUCCESS));
    refused!(CL_INVALID_KERNEL_NAME: new clCreateKernel(program.raw(), c"other".as_ptr()););
    let kernel = program.kernel("k").unwrap();
    assert_eq!(status("-DN=2"), (Some(CL_INVALID_OPERATION), CL_BUILD_SUCCESS));
    drop(kernel);
    assert_eq!((status("-DN=2"), answer(&context, &program)), ((None, CL_BUILD_SUCCESS), 2));
    assert_eq!(status(""), (Some(CL_BUILD_PROGRAM_FAILURE), CL_BUILD_ERROR));
    assert!(program.binary().unwrap().is_empty());
}

#[test]
fn strings_join_whether_or_not_their_lengths_count_the_terminator() {
    let context = context();
    let mut strings = [c"kernel void k(global".as_ptr(), c" int *o) { *o = 7; }cut".as_ptr(), c"\n".as_ptr()];
    let program = new!(
        Program,
        clCreateProgramWithSource(context.raw(), 3, strings.as_mut_ptr(), [21, 20, 0].as_ptr())
    );
    program.build("").unwrap();
    assert_eq!(
        info!(clGetProgramInfo(program.raw(), CL_PROGRAM_SOURCE)).text(),
        "kernel void k(global int *o) { *o = 7; }\n"
    );
}

#[test]
fn each_program_has_its_own_variables_which_last_between_launches() {
    let context = context();
    let build = || {
        context
            .build("global int n = 5; kernel void k(global int *o) { *o = ++n; }", "-cl-std=CL3.0")
            .unwrap()
    };
    let (first, second) = (build(), build());
    assert_eq!([&first, &first, &second].map(|program| answer(&context, program)), [6, 7, 6]);
}

#[test]
fn arguments_are_described_only_if_the_build_asked_for_it() {
    let kernel = |options| {
        context().build("kernel void k(local const int *tile) {}", options).unwrap().kernel("k").unwrap()
    };
    let (plain, described) = (kernel(""), kernel("-cl-kernel-arg-info"));
    refused!(CL_KERNEL_ARG_INFO_NOT_AVAILABLE: info clGetKernelArgInfo(plain.raw(), 0, CL_KERNEL_ARG_NAME););
    let ask = |name| info!(clGetKernelArgInfo(described.raw(), 0, name));
    assert_eq!([CL_KERNEL_ARG_NAME, CL_KERNEL_ARG_TYPE_NAME].map(|name| ask(name).text()), ["tile", "int*"]);
    assert_eq!(ask(CL_KERNEL_ARG_ADDRESS_QUALIFIER).value::<u32>(), CL_KERNEL_ARG_ADDRESS_LOCAL);
    assert_eq!(ask(CL_KERNEL_ARG_TYPE_QUALIFIER).value::<u64>(), u64::from(CL_KERNEL_ARG_TYPE_CONST));
}
