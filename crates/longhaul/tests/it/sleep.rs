//! A machine that sleeps in the middle of a run.

use longhaul_testkit::{Provider, call, say};
use serde_json::json;

use crate::many_agents::*;
use crate::support::*;

/// Moves the time of day five minutes ahead once the file `$SLEPT` exists, as a closed lid does.
const CLOCK: &str = r#"
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec *time) {
    int failed = syscall(SYS_clock_gettime, clock, time);
    const char *mark = getenv("SLEPT");
    if (clock == CLOCK_REALTIME && mark && access(mark, F_OK) == 0) time->tv_sec += 300;
    return failed;
}
"#;

#[test]
fn the_ref_in_a_clipped_result_leads_to_that_result_after_a_sleep() {
    let mut trial = Trial::new(Provider::new(|request| match request.step() {
        0 => shell("seq -f 'row-%.0f' 40000; touch slept"),
        1 => {
            let reference = last(request).split("ref=\"").nth(1).and_then(|rest| rest.split('"').next());
            call("recall", json!({"ref": reference, "offset": 20_000}))
        }
        _ => say("done"),
    }));
    trial.write("../clock.c", CLOCK);
    let compiled = trial.command("cc").args(["-shared", "-fPIC", "-o", "../clock.so", "../clock.c"]).status().unwrap();
    assert!(compiled.success());
    trial.variables.push(("LD_PRELOAD", trial.root.path().join("clock.so").display().to_string()));
    trial.variables.push(("SLEPT", trial.path("slept").display().to_string()));

    let finished = trial.run(&[]).says("The machine slept");
    assert!(finished.last()["elapsed_ms"].as_u64().unwrap() < 300_000);
    assert_has(&trial.provider.result(1), &["row-20001"]);
}
