//! Kernels' names, whole and short.

use gputime_analysis::{Query, short_name, short_names};
use gputime_trace::Api;

use crate::fixture::{GELU, Run, training};

#[test]
fn names_are_demangled_and_filtered_as_such() {
    let filter = "native::GeluCUDAKernelImpl".parse().ok();
    let report = training().analyse(&Query { filter, ..Query::default() }).unwrap();
    let [row] = &report.rows[..] else { panic!("{:?}", report.rows) };
    let name = row.group.name.as_deref().unwrap();
    assert!(name.starts_with("void at::native::vectorized_elementwise_kernel<4, at::native::Gelu"));
    assert_eq!(row.symbol.as_deref(), Some(GELU));
    assert_eq!(short_name(name), "vectorized_elementwise_kernel<GeluCUDAKernelImpl>");
}

#[test]
fn other_names_pass_through() {
    for name in ["triton_poi_fused_0", "_Zebra", "i", "_RNvC1a1f", "_ZN1a1f17h0123456789abcdefE"] {
        let mut run = Run::on(Api::Hip, 1);
        let key = run.kernel(name, 1);
        run.once(key, 10);
        let row = &run.report().rows[0];
        assert_eq!((row.group.name.as_deref(), &row.symbol), (Some(name), &None));
    }
}

#[test]
fn a_short_name_keeps_the_functor() {
    let cases = [
        ("scale(float*, int)", "scale"),
        ("void (anonymous namespace)::softmax<c10::Half, float, 10, false>(c10::Half*)", "softmax"),
        (
            "void cutlass::Kernel2<cutlass_80_simt_sgemm_nn>(cutlass_80_simt_sgemm_nn::Params)",
            "Kernel2<cutlass_80_simt_sgemm_nn>",
        ),
        (
            "void at::reduce_kernel<512, at::ReduceOp<float, at::MeanOps<float> > >(int)",
            "reduce_kernel<MeanOps>",
        ),
        (
            "void k<128, void at::gpu_kernel_impl<at::BinaryFunctor<float, b::Div<float> > >\
             (at::Iter&)::{lambda(int)#1}>(int)",
            "k<Div>",
        ),
        (
            "std::enable_if<!(false), void>::type internal::gemvx::kernel<int, __half, \
             cublasGemvParams<__half> >(int)",
            "kernel<cublasGemvParams>",
        ),
        ("<unnamed>", "<unnamed>"),
    ];
    for (whole, short) in cases {
        assert_eq!(short_name(whole), short);
    }
}

#[test]
fn names_that_would_be_alike_get_the_words_that_differ() {
    let whole = [
        "void k<4, at::Add<float> >(int)",
        "void k<4, at::Add<c10::Half> >(int)",
        "void k<2, at::Add<float> >(int)",
        "void k<4, at::Mul<float> >(int)",
    ];
    assert_eq!(short_names(&whole), ["k<Add,4,float>", "k<Add,4,Half>", "k<Add,2>", "k<Mul>"]);
}
