use super::{ITEMS, noise, table, test};

#[test]
fn every_pattern_of_addresses_is_read_and_written() {
    type Place = fn(usize) -> usize;
    let patterns: [(&str, Place); 8] = [
        ("i", |i| i),
        ("2 * i + 1", |i| 2 * i + 1),
        ("3 * i", |i| 3 * i),
        ("4100 - i", |i| 4100 - i),
        ("i ^ 5", |i| i ^ 5),
        ("i / 4 * 9 + i % 4", |i| i / 4 * 9 + i % 4),
        ("i + i / 16", |i| i + i / 16),
        ("i * 37 % 2087", |i| i * 37 % 2087),
    ];
    macro_rules! check {
        ($($rust:ty, $c:literal;)*) => {$(
            let x: Vec<$rust> = noise(3 * ITEMS).iter().map(|&bits| bits as $rust).collect();
            for (text, place) in patterns {
                let source = format!(
                    "kernel void k(global {0} *all, global {0} *some, global const {0} *x) {{
                        uint i = get_global_id(0), place = {text};
                        all[place] = x[i];
                        if (x[i] & 6) some[place] = x[place];
                    }}",
                    $c
                );
                let (mut all, mut some) = (vec![0; x.len()], vec![0; x.len()]);
                (0..ITEMS).for_each(|i| (all[place(i)], some[place(i)]) = (x[i], if x[i] & 6 != 0 { x[place(i)] } else { 0 }));
                let zeros: Vec<$rust> = vec![0; x.len()];
                test(source, [ITEMS]).update(&zeros, &all).update(&zeros, &some).buffer(&x).run();
            }
        )*};
    }
    check!(u8, "uchar"; u32, "uint"; u64, "ulong";);
}

#[test]
fn edges_are_clamped_wrapped_and_guarded() {
    let source = "kernel void k(global uint *out, global const uint *x, int width, int height) {
        int i = get_global_id(0), column = i % width, row = i / width;
        if (row >= height) return;
        uint sum = x[row * width + clamp(column + 2, 0, width - 1)] ^ x[row * width + (column ? column - 1 : width - 1)];
        out[i] = column == width - 3 || row < 1 ? 0 : sum;
    }";
    for (width, height) in [(3, 700), (70, 29), (1000, 2)] {
        let x = noise(width * height);
        let answer = |i: usize| {
            let (column, start) = (i % width, i - i % width);
            let sum = x[start + (column + 2).min(width - 1)] ^ x[start + (column + width - 1) % width];
            if column == width - 3 || start == 0 { 0 } else { sum }
        };
        test(source, [2112])
            .expect(&table(x.len(), answer))
            .buffer(&x)
            .scalar(width as i32)
            .scalar(height as i32)
            .run();
    }
}

#[test]
fn private_memory_is_seen_at_every_size_and_alignment() {
    let source = "typedef struct __attribute__((packed)) { uchar tag; uint value; } Packed;
    kernel void k(global ulong *out, global const uint *x) {
        uint v = x[get_global_id(0)];
        union { ulong longs[3]; ushort shorts[12]; uchar bytes[24]; } all = {{1, 2, 3}};
        Packed odd[3] = {{1, 10}, {2, 20}, {3, 30}};
        all.bytes[v % 24] = v >> 8;
        all.shorts[v / 24 % 12] ^= v >> 16;
        odd[v % 3].value = v;
        out[get_global_id(0)] = all.longs[v / 7 % 3] + odd[v / 5 % 3].value;
    }";
    let x = noise(ITEMS);
    let answer = |i: usize| {
        let (v, mut longs, mut odd) = (x[i] as usize, [1u64, 2, 3], [10, 20, 30]);
        bytemuck::cast_slice_mut::<_, u8>(&mut longs)[v % 24] = (v >> 8) as u8;
        bytemuck::cast_slice_mut::<_, u16>(&mut longs)[v / 24 % 12] ^= (v >> 16) as u16;
        odd[v % 3] = v as u64;
        longs[v / 7 % 3].wrapping_add(odd[v / 5 % 3])
    };
    test(source, [ITEMS]).expect(&table(ITEMS, answer)).buffer(&x).run();
}

/// The buffers are larger than any cache, so the stores bypass it where a row happens to be aligned.
#[test]
fn a_large_output_is_streamed() {
    let source = "kernel void k(global uint *out, global const uchar *ballast, uint width) {
        uint i = get_global_id(1) * width + get_global_id(0);
        out[i] = i * 3;
    }";
    let expected = table(1000 * 64, |i| i as u32 * 3);
    let context = crate::harness::context();
    let (out, ballast) = (
        context.buffer(&vec![0u32; expected.len()]).unwrap(),
        context.buffer(&vec![0u8; 256 << 20]).unwrap(),
    );
    let (mut kernel, queue) =
        (context.build(source, "").unwrap().kernel("k").unwrap(), context.queue().unwrap());
    kernel.set_memory(0, &out).and(kernel.set_memory(1, &ballast)).and(kernel.set_value(2, 1000u32)).unwrap();
    queue.launch(&kernel, &ferrocl_client::Range::new(&[1000, 64], &[])).unwrap();
    assert_eq!(queue.read::<u32>(&out).unwrap(), expected);
}

#[test]
fn an_index_may_wrap_on_the_way() {
    let source = "kernel void k(global int *out, global const int *x, global const uint *far) {
        uint i = get_global_id(0), t = far[i];
        out[i] = x[t + 0x40000000u] + x[t << 2] + *(global const int *)((global const char *)x + t * 4);
    }";
    let far = table(ITEMS, |i| 0xC000_0000 + i as u32);
    test(source, [ITEMS])
        .expect(&table(ITEMS, |i| 6 * i as i32))
        .buffer(&table(4 * ITEMS, |i| i as i32))
        .buffer(&far)
        .run();
}

#[test]
fn lanes_that_are_off_disturb_nothing_whatever_their_addresses() {
    let source = "kernel void k(global uint *out, global const uint *x, local uint *given) {
        local uint own[64];
        uint l = get_local_id(0), v = x[get_global_id(0)], mine[4] = {1, 2, 3, 4}, sum = 0;
        own[l] = given[l] = l;
        barrier(CLK_LOCAL_MEM_FENCE);
        uint far = v & 1 ? 0 : v >> 4;
        if (v & 1) {
            sum = x[far + v % 61 + 1000];
            own[far + l * 5 % 64] = given[far + l * 5 % 64] = mine[far + v % 4] = 100;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        out[get_global_id(0)] = sum + own[l * 5 % 64] + given[l * 5 % 64] + mine[v / 4 % 4];
    }";
    let x = noise(2112);
    let expected = table(x.len(), |i| {
        let (v, is_on) = (x[i] as usize, x[i] & 1 == 1);
        let mine = if is_on && v % 4 == v / 4 % 4 { 100 } else { 1 + v / 4 % 4 } as u32;
        if is_on { x[v % 61 + 1000].wrapping_add(200 + mine) } else { 2 * (i * 5 % 64) as u32 + mine }
    });
    test(source, [x.len()]).local([64]).expect(&expected).buffer(&x).local_memory(256).run();
}

#[test]
fn a_few_work_items_of_a_group_without_barriers_have_private_arrays() {
    let source = "kernel void k(global uint *out, global const uint *x, local uint *row) {
        uint l = get_local_id(0), g = get_global_id(0), mine[40];
        if (l >= 4) return;
        for (uint j = 0; j < 40; j++) mine[j] = j + l;
        row[l] = mine[x[g] % 40];
        out[g] = row[l];
    }";
    let x = noise(2112);
    let expected = table(x.len(), |i| if i % 64 < 4 { x[i] % 40 + i as u32 % 64 } else { 0 });
    test(source, [x.len()]).local([64]).update(&[0; 2112], &expected).buffer(&x).local_memory(16).run();
}

#[test]
fn a_private_array_is_read_at_any_alignment() {
    let at = table(ITEMS, |i| i as u64 % 8);
    type Start = fn(u32) -> u32;
    let reads: [(&str, Start); 3] = [
        (
            "ulong from[2] = {(ulong)a, (ulong)b}, to[2] = {0}; to[at[g] & 1] = from[at[g] >> 2] | 1;
            uchar *p = (uchar *)to[g & 1]",
            |at| 1 + 16 * (at >> 2),
        ),
        ("uchar *p = a + at[g]", |at| at),
        (
            "uchar *two[2] = {a, a}; two[at[g] & 1] = (at[g] & 2 ? a : b) + 1; uchar *p = two[at[g] >> 2]",
            |at| {
                if at & 1 == at >> 2 { 1 + 8 * (!at & 2) } else { 0 }
            },
        ),
    ];
    for (pointer, start) in reads {
        let source = format!(
            "typedef struct __attribute__((packed)) {{ uint word; }} Packed;
            kernel void k(global uint *out, global const ulong *at) {{
                __attribute__((aligned(4))) uchar a[16], b[16];
                int g = get_global_id(0);
                for (int j = 0; j < 16; j++) a[j] = j, b[j] = 16 + j;
                {pointer};
                out[g] = ((Packed *)p)->word;
            }}"
        );
        let expected = table(ITEMS, |i| 0x0302_0100 + 0x0101_0101 * start(at[i] as u32));
        test(source, [ITEMS]).expect(&expected).buffer(&at).run();
    }
}

#[test]
fn the_distance_from_a_stored_pointer_indexes_another_buffer() {
    let source = "kernel void k(global uchar *out, global uchar *in, int zero, int one) {
        global uchar *starts[2], *mine = in + get_global_id(0);
        int g = get_global_id(0), odd = g & one;
        starts[odd] = in, starts[1 - odd] = out;
        out[g] = 1;
        starts[odd ^ one][mine - starts[odd + zero]] = 5;
        out[g] += 1;
    }";
    test(source, [ITEMS]).expect(&[6u8; ITEMS]).buffer(&[0u8; ITEMS]).scalar(0).scalar(1).run();
}

#[test]
fn a_stored_distance_leads_from_one_buffer_to_another() {
    let source = "kernel void k(global uint *out, global uint *in, local ulong *distance) {
        int g = get_global_id(0);
        if (get_local_id(0) == 0) *distance = (ulong)out - (ulong)in;
        barrier(CLK_LOCAL_MEM_FENCE);
        out[g] = 1;
        *(global uint *)((ulong)(in + g) + *distance) = 5;
        out[g] += 1;
    }";
    test(source, [2112]).local([64]).expect(&[6; 2112]).buffer(&[0; 2112]).local_memory(8).run();
}

#[test]
fn an_array_in_a_temporary_is_read_after_the_choice_that_made_it() {
    let source = "typedef struct { uchar at[24]; } Row;
    Row row(uint first) {
        Row made;
        for (int j = 0; j < 24; j++) made.at[j] = first + j;
        return made;
    }
    kernel void k(global uint *out, global const uint *x) {
        uint g = get_global_id(0);
        out[g] = (x[g] & 1 ? row(g).at : row(100).at)[x[g] / 2 % 24];
    }";
    let x = noise(ITEMS);
    let expected = table(ITEMS, |i| (if x[i] & 1 == 1 { i as u32 } else { 100 } + x[i] / 2 % 24) % 256);
    test(source, [ITEMS]).expect(&expected).buffer(&x).run();
}

/// The count ends a loop whose pointer has wrapped round.
#[test]
fn a_pointer_that_walks_down_a_private_array_ends_below_it() {
    let source = "kernel void k(global int *out) {
        int g = get_global_id(0), a[32], sum = 0, count = 0;
        for (int j = 0; j < 32; j++) a[j] = j;
        for (int *p = a + g % 32; p >= a && count < 12; p -= 4, count++) sum += *p;
        out[g] = 100 * sum + count;
    }";
    let answer = |i: usize| (0..=i as i32 % 32).rev().step_by(4).map(|j| 100 * j + 1).sum::<i32>();
    test(source, [ITEMS]).expect(&table(ITEMS, answer)).run();
}

#[test]
fn pointers_that_are_passed_in_a_struct_may_be_equal() {
    let source = "typedef struct { global int *a, *b; } Pair;
    kernel void k(global int *out, Pair pair) {
        *pair.a = 1;
        *pair.b = 5;
        *out = *pair.a;
    }";
    let shared = std::sync::atomic::AtomicI32::new(0);
    test(source, [1]).expect(&[5]).scalar([shared.as_ptr() as u64; 2]).run();
}

#[test]
fn a_counter_is_seen_through_an_address_that_an_earlier_kernel_kept() {
    let source = "kernel void keep(global ulong *kept, global uint *counter) { *kept = (ulong)counter; }
    kernel void k(global ulong *kept, global uint *counter) {
        if (get_global_id(0) != 0) return;
        atomic_add(counter, 7);
        *kept = *(global uint *)*kept;
    }";
    let context = crate::harness::context();
    let (kept, counter) = (context.buffer(&[0u64]).unwrap(), context.buffer(&[0u32]).unwrap());
    let (program, queue) = (context.build(source, "").unwrap(), context.queue().unwrap());
    for (name, items) in [("keep", 1), ("k", ITEMS)] {
        let mut kernel = program.kernel(name).unwrap();
        kernel.set_memory(0, &kept).and(kernel.set_memory(1, &counter)).unwrap();
        queue.launch(&kernel, &ferrocl_client::Range::new(&[items], &[])).unwrap();
    }
    assert_eq!(queue.read::<u64>(&kept).unwrap(), [7]);
}

#[test]
fn the_end_of_an_array_is_in_its_address_space() {
    let source = "kernel void k(global int *out, local int *given) {
        local int shared[64];
        int own[4], g = get_global_id(0);
        int *ends[4] = {shared + 64, given + 64, own + 4, out + 2112}, *end = ends[g % 4];
        out[g] = (to_local(end) != 0) + 2 * (to_private(end) != 0) + 4 * (to_global(end) != 0);
    }";
    let expected = table(2112, |i| [1, 1, 2, 4][i % 4]);
    test(source, [2112]).local([64]).options("-cl-std=CL3.0").expect(&expected).local_memory(256).run();
}

#[test]
fn a_table_of_distances_in_elements_chooses_a_buffer() {
    let source = "kernel void k(global uint *out, global uint *in) {
        int g = get_global_id(0);
        long distances[2] = {0, out - in};
        out[g] = 1;
        in[g + distances[g & 1]] = 5;
        out[g] += 1;
    }";
    let zeros = [0u32; ITEMS];
    test(source, [ITEMS])
        .expect(&table(ITEMS, |i| [2u32, 6][i % 2]))
        .update(&zeros, &table(ITEMS, |i| [5, 0][i % 2]))
        .run();
}

#[test]
fn the_distance_from_an_address_that_is_passed_by_value_indexes_another_buffer() {
    let source = "typedef struct { global uchar *in, *out; } Pair;
    kernel void keep(global uchar *out, global uchar *in, global ulong *kept) {
        kept[0] = (ulong)in, kept[1] = (ulong)out;
    }
    kernel void k(global uchar *out, global uchar *in, Pair pair) {
        int g = get_global_id(0);
        out[g] = 1;
        pair.out[in + g - pair.in] = 5;
        out[g] += 1;
    }";
    for settings in ["hot=0", "hot=1"] {
        let context = crate::harness::context_with(settings).unwrap();
        let [out, input] = [[0u8; ITEMS]; 2].map(|zeros| context.buffer(&zeros).unwrap());
        let kept = context.buffer(&[0u64; 2]).unwrap();
        let (program, queue) = (context.build(source, "").unwrap(), context.queue().unwrap());
        let [mut keep, mut kernel] = ["keep", "k"].map(|name| program.kernel(name).unwrap());
        for kernel in [&mut keep, &mut kernel] {
            kernel.set_memory(0, &out).and(kernel.set_memory(1, &input)).unwrap();
        }
        keep.set_memory(2, &kept).unwrap();
        queue.launch(&keep, &ferrocl_client::Range::new(&[1], &[])).unwrap();
        let pair = queue.read::<u64>(&kept).unwrap();
        kernel.set_value(2, [pair[0], pair[1]]).unwrap();
        queue.launch(&kernel, &ferrocl_client::Range::new(&[ITEMS], &[])).unwrap();
        assert_eq!(queue.read::<u8>(&out).unwrap(), [6; ITEMS]);
    }
}

/// The two arrays of one byte lie side by side, so one has an odd address.
#[test]
fn the_low_bits_of_an_address_index_a_private_array() {
    let source = "typedef struct __attribute__((packed)) { uint word; } Unaligned;
    constant uchar first[1] = {1}, second[1] = {2};
    kernel void k(global uint *out) {
        uchar staged[8];
        for (int j = 0; j < 8; j++) staged[j] = j;
        size_t g = get_global_id(0), skew = (size_t)(g & 1 ? first : second) & 3;
        out[g] = ((Unaligned *)(staged + skew))->word == 0x03020100 + 0x01010101 * skew;
    }";
    test(source, [ITEMS]).expect(&[1u32; ITEMS]).run();
}
