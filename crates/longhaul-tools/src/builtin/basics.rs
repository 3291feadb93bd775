//! Arithmetic and the time.

use std::time::{Duration, Instant};

use schemars::JsonSchema;
use serde::Deserialize;

use crate::tool::blocking;
use crate::{BuiltinTool, Context, Failure, Outcome, Plan};

const MOST_EXPRESSION_BYTES: usize = 20_000;
const CALCULATION_TIME: Duration = Duration::from_secs(3);
/// The evaluator recurses on every operator and bracket. Only the pages that it touches are ever used.
const STACK_PER_SIGN: usize = 56 << 10;
const LEAST_STACK: usize = 8 << 20;
const MOST_NESTING: usize = 100;

pub(crate) fn tools() -> Vec<BuiltinTool> {
    vec![BuiltinTool::new("calculate", calculate), BuiltinTool::new("current_time", current_time)]
}

/// Exact arithmetic and unit conversion, such as `(19.99 * 3 + 5) to 2 dp` or `5 mi to km`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Calculate {
    expression: String,
}

struct Deadline(Instant);

impl fend_core::Interrupt for Deadline {
    fn should_interrupt(&self) -> bool {
        Instant::now() > self.0
    }
}

fn calculate(Calculate { expression }: Calculate, _: &Context<'_>) -> Result<Plan, Failure> {
    let depths = expression.chars().scan(0_usize, |depth, letter| {
        *depth = (*depth + usize::from(letter == '(')).saturating_sub(usize::from(letter == ')'));
        Some(*depth)
    });
    if expression.len() > MOST_EXPRESSION_BYTES || depths.max().unwrap_or(0) > MOST_NESTING {
        return Err(Failure(format!(
            "At most {MOST_EXPRESSION_BYTES} bytes and {MOST_NESTING} nested brackets; calculate in parts."
        )));
    }
    // A function can call itself until the stack overflows, which would end the whole process; and a shift
    // cannot be interrupted.
    if ["<<", ">>", "=", ":", "\\", "λ"].iter().any(|sign| expression.contains(sign)) {
        return Err(Failure(
            "Give one expression, without variables, functions of your own, shifts, `=` or `:`.".to_owned(),
        ));
    }
    let stack = LEAST_STACK + STACK_PER_SIGN * expression.chars().filter(|sign| !sign.is_whitespace()).count();
    let evaluate = move || {
        let mut context = fend_core::Context::new();
        context.disable_rng();
        let result =
            fend_core::evaluate_with_interrupt(&expression, &mut context, &Deadline(Instant::now() + CALCULATION_TIME));
        result.map(|result| result.get_main_result().to_owned())
    };
    let work = blocking(move || {
        let thread = std::thread::Builder::new().stack_size(stack).spawn(evaluate);
        match thread.map(|thread| thread.join()) {
            Ok(Ok(Ok(result))) => Ok(Outcome::text(result)),
            Ok(Ok(Err(problem))) if problem == "interrupted" => Err(too_long()),
            Ok(Ok(Err(problem))) => Err(Failure(format!("Cannot calculate that: {problem}"))),
            Ok(Err(_)) | Err(_) => Err(Failure("Cannot calculate that.".to_owned())),
        }
    });
    Ok(Plan::read(async { tokio::time::timeout(2 * CALCULATION_TIME, work).await.unwrap_or_else(|_| Err(too_long())) }))
}

fn too_long() -> Failure {
    Failure("That takes too long to calculate.".to_owned())
}

/// The date and time now.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct CurrentTime {
    /// Like Asia/Shanghai; the user's own by default.
    zone: Option<String>,
}

fn current_time(CurrentTime { zone }: CurrentTime, _: &Context<'_>) -> Result<Plan, Failure> {
    let now = jiff::ZonedDateTime::now();
    let now = match zone.filter(|zone| !zone.is_empty()) {
        Some(zone) => {
            now.in_tz(&zone).map_err(|_| Failure(format!("`{zone}` is no time zone; name one like Europe/Paris.")))?
        }
        None => now,
    };
    Ok(Plan::done(Outcome::text(now.strftime("%A %Y-%m-%d %H:%M:%S %:z (%Q)").to_string())))
}
