//! Images, from the host's side.

use super::prelude::*;

const BYTES: cl_image_format =
    cl_image_format { image_channel_order: CL_R, image_channel_data_type: CL_UNSIGNED_INT8 };

fn describe(image_type: cl_mem_object_type, [width, height, layers]: [usize; 3]) -> cl_image_desc {
    cl_image_desc {
        image_type,
        image_width: width,
        image_height: height,
        image_depth: layers,
        image_array_size: layers,
        image_row_pitch: 0,
        image_slice_pitch: 0,
        num_mip_levels: 0,
        num_samples: 0,
        buffer: null_mut(),
    }
}

#[test]
fn the_layers_of_a_one_dimensional_array_are_a_slice_pitch_apart() {
    let ((context, queue), mut pixels) = (open(), (0..24).collect::<Vec<u8>>());
    let description = cl_image_desc {
        image_row_pitch: 4,
        image_slice_pitch: 8,
        ..describe(CL_MEM_OBJECT_IMAGE1D_ARRAY, [3, 0, 3])
    };
    for flags in [CL_MEM_USE_HOST_PTR, CL_MEM_COPY_HOST_PTR] {
        let image = new!(
            Memory,
            clCreateImage(context.raw(), flags, &BYTES, &description, pointer_mut(&mut pixels[..]))
        );
        let (mut read, origin, extent) = ([0u8; 5], [1, 1, 0], [2, 2, 1]);
        enqueue!(clEnqueueReadImage(
            queue.raw(),
            image.raw(),
            CL_TRUE,
            origin.as_ptr(),
            extent.as_ptr(),
            0,
            3,
            pointer_mut(&mut read)
        ));
        assert_eq!(read, [9, 10, 0, 17, 18]);
        let source = "kernel void k(global uint *o, read_only image1d_array_t i) { *o = read_imageui(i, (int2)(2, 1)).x; }";
        let (mut kernel, out) =
            (context.build(source, "").unwrap().kernel("k").unwrap(), context.buffer(&[0]).unwrap());
        kernel.set_memory(0, &out).and_then(|()| kernel.set_memory(1, &image)).unwrap();
        queue.launch(&kernel, &Range::new(&[1], &[])).unwrap();
        assert_eq!(queue.read::<u32>(&out).unwrap(), [10]);
    }
}

#[test]
fn an_image_from_a_buffer_shares_its_bytes() {
    let (context, queue) = open();
    let buffer = context.buffer(&[1u8; 12]).unwrap();
    let description = cl_image_desc {
        image_row_pitch: 4,
        buffer: buffer.raw(),
        ..describe(CL_MEM_OBJECT_IMAGE2D, [3, 3, 0])
    };
    let image = new!(Memory, clCreateImage(context.raw(), 0, &BYTES, &description, null_mut()));
    enqueue!(clEnqueueFillImage(
        queue.raw(),
        image.raw(),
        pointer(&[300u32; 4]),
        [1, 1, 0].as_ptr(),
        [2, 2, 1].as_ptr()
    ));
    assert_eq!(queue.read::<u8>(&buffer).unwrap(), [1, 1, 1, 1, 1, 255, 255, 1, 1, 255, 255, 1]);
}

#[test]
fn bad_images_and_regions_are_refused() {
    let (context, queue) = open();
    let (image, wide) = (
        context.image((CL_R, CL_UNSIGNED_INT8), [2, 2], &[0u8; 4]).unwrap(),
        context.image((CL_R, CL_FLOAT), [2, 2], &[0f32; 4]).unwrap(),
    );
    let (buffer, mut host) = (context.buffer(&[0u8; 3]).unwrap(), [0u8; 16]);
    let (context, queue, host) = (context.raw(), queue.raw(), pointer_mut(&mut host));
    let (flat, start, all) = (describe(CL_MEM_OBJECT_IMAGE2D, [2, 2, 0]), [0; 3], [2, 2, 1]);
    let format = |image_channel_order, image_channel_data_type| cl_image_format {
        image_channel_order,
        image_channel_data_type,
    };
    refused! {
        CL_INVALID_IMAGE_FORMAT_DESCRIPTOR: new clCreateImage(context, 0, null(), &flat, null_mut());
        CL_INVALID_IMAGE_FORMAT_DESCRIPTOR: new clCreateImage(context, 0, &format(CL_RGB, CL_FLOAT), &flat, null_mut());
        CL_IMAGE_FORMAT_NOT_SUPPORTED: new clCreateImage(context, 0, &format(CL_DEPTH, CL_FLOAT), &describe(CL_MEM_OBJECT_IMAGE3D, [2; 3]), null_mut());
        CL_INVALID_IMAGE_DESCRIPTOR: new clCreateImage(context, 0, &BYTES, &describe(CL_MEM_OBJECT_BUFFER, [2; 3]), null_mut());
        CL_INVALID_IMAGE_DESCRIPTOR: new clCreateImage(context, 0, &BYTES, &cl_image_desc { image_row_pitch: 8, ..flat }, null_mut());
        CL_INVALID_IMAGE_SIZE: new clCreateImage(context, 0, &BYTES, &cl_image_desc { buffer: buffer.raw(), ..flat }, null_mut());
        CL_INVALID_IMAGE_SIZE: new clCreateImage2D(context, 0, &BYTES, 1 << 20, 1, 0, null_mut());
        CL_INVALID_IMAGE_SIZE: new clCreateImage2D(context, CL_MEM_USE_HOST_PTR, &BYTES, 4, 1, 2, host);
        CL_INVALID_VALUE: enqueue clEnqueueReadImage(queue, image.raw(), CL_TRUE, [1, 0, 0].as_ptr(), all.as_ptr(), 0, 0, host);
        CL_INVALID_VALUE: enqueue clEnqueueReadImage(queue, image.raw(), CL_TRUE, start.as_ptr(), [2, 2, 0].as_ptr(), 0, 0, host);
        CL_INVALID_VALUE: enqueue clEnqueueReadImage(queue, image.raw(), CL_TRUE, start.as_ptr(), all.as_ptr(), 0, 4, host);
        CL_INVALID_MEM_OBJECT: enqueue clEnqueueReadBuffer(queue, image.raw(), CL_TRUE, 0, 1, host);
        CL_IMAGE_FORMAT_MISMATCH: enqueue clEnqueueCopyImage(queue, image.raw(), wide.raw(), start.as_ptr(), start.as_ptr(), all.as_ptr());
        CL_INVALID_VALUE: enqueue clEnqueueCopyImageToBuffer(queue, image.raw(), buffer.raw(), start.as_ptr(), all.as_ptr(), 0);
    }
}

#[test]
fn kernels_write_and_read_each_type_of_image() {
    // The type in OpenCL C and in the API, the order of its channels, and a pixel with its place among the others.
    let cases = [
        ("1d", CL_MEM_OBJECT_IMAGE1D, CL_R, "2", 2),
        ("1d_buffer", CL_MEM_OBJECT_IMAGE1D_BUFFER, CL_R, "2", 2),
        ("1d_array", CL_MEM_OBJECT_IMAGE1D_ARRAY, CL_R, "(int2)(1, 1)", 5),
        ("2d", CL_MEM_OBJECT_IMAGE2D, CL_R, "(int2)(1, 2)", 9),
        ("2d_depth", CL_MEM_OBJECT_IMAGE2D, CL_DEPTH, "(int2)(1, 2)", 9),
        ("2d_array", CL_MEM_OBJECT_IMAGE2D_ARRAY, CL_R, "(int4)(3, 1, 1, 0)", 19),
        ("2d_array_depth", CL_MEM_OBJECT_IMAGE2D_ARRAY, CL_DEPTH, "(int4)(3, 1, 1, 0)", 19),
        ("3d", CL_MEM_OBJECT_IMAGE3D, CL_R, "(int4)(3, 1, 1, 0)", 19),
    ];
    let (context, queue) = open();
    for (name, kind, image_channel_order, at, place) in cases {
        let mut pixels = [1f32; 24];
        let (flags, host) = (CL_MEM_USE_HOST_PTR, pointer_mut(&mut pixels));
        let format = cl_image_format { image_channel_order, image_channel_data_type: CL_FLOAT };
        let (buffer, description) =
            (new!(Memory, clCreateBuffer(context.raw(), flags, 96, host)), describe(kind, [4, 3, 2]));
        let image = if kind == CL_MEM_OBJECT_IMAGE1D_BUFFER {
            let description = cl_image_desc { buffer: buffer.raw(), ..description };
            new!(Memory, clCreateImage(context.raw(), 0, &format, &description, null_mut()))
        } else {
            new!(Memory, clCreateImage(context.raw(), flags, &format, &description, host))
        };
        let source = format!(
            "kernel void k(read_write image{name}_t image) {{
                write_imagef(image, {at}, read_imagef(image, {at}) + get_image_width(image));
                atomic_work_item_fence(CLK_IMAGE_MEM_FENCE, memory_order_acq_rel, memory_scope_work_item);
                write_imagef(image, {at}, read_imagef(image, {at}) * 2);
            }}"
        );
        let mut kernel = context.build(source, "-cl-std=CL3.0").unwrap().kernel("k").unwrap();
        kernel.set_memory(0, &image).unwrap();
        queue.launch(&kernel, &Range::new(&[1], &[])).unwrap().wait().unwrap();
        assert_eq!(pixels, std::array::from_fn(|index| if index == place { 10.0 } else { 1.0 }), "{name}");
    }
}
