//! The choice of a SIMD width, on kernels too long to write out.

use crate::support::Sandbox;

/// A loop that carries `count` sums, each different in every lane.
fn sums_in_a_loop(count: usize) -> String {
    let each = |line: fn(usize) -> String| (0..count).map(line).collect::<String>();
    let starts = each(|n| format!("LOADI.int32 %k{n} {n}\nXOR.int32 %s{n} %local_id_0 %k{n}\n"));
    let steps = each(|n| format!("ADD.int32 %s{n} %s{n} %i\n"));
    let total = each(|n| format!("XOR.int32 %i %i %s{n}\n"));
    format!(
        ".decl_function sums\ndecl_input.global %out\nLOADI.int32 %i 0\n{starts}\
         LABEL $loop\n{steps}ADD.int32 %i %i %one\nLT.int32 %p %i %local_size_0\nBRA<%p> -> $loop\n\
         {total}STORE.int32.global %zero {{%i}}\nRET\n.end_function\n"
    )
}

/// Without `-remarks`, a hopeless SIMD16 attempt is skipped. That must never change the choice.
#[test]
fn remarks_do_not_change_the_code() {
    for (count, width) in [(50, "SIMD16"), (64, "SIMD8"), (65, "SIMD8"), (80, "SIMD8")] {
        let sandbox = Sandbox::new(&[("sums.gir", &sums_in_a_loop(count))]);
        let compile = |more: &[&str]| {
            let args = [&["sums.gir", "-O2", "-emit=asm", "-o", "sums.asm"], more].concat();
            (sandbox.run(env!("CARGO_BIN_EXE_gbe-opt"), &args)).expect(0, &[]);
            sandbox.read("sums.asm")
        };
        let code = compile(&[]);
        assert!(code.contains(width), "{count} sums:\n{code}");
        assert_eq!(code, compile(&["-remarks"]), "{count} sums");
    }
}
