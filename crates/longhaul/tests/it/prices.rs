//! `stats --price-as`: a stored run at another model's prices.

use longhaul_testkit::Request;
use serde_json::Value;

use crate::many_agents::*;
use crate::support::*;

/// What the provider reports for every reply.
const OUTPUT_TOKENS: f64 = 10.0;

/// A finished run of two requests, and the size of each prompt. The second is the larger.
fn stored_run() -> (Trial, Vec<u64>) {
    let trial = Trial::in_order([read("big.txt")]);
    trial.write("big.txt", "a line of the big file\n".repeat(100));
    trial.run(&["model.price={input: 1, output: 1}"]);
    let prompts = trial.provider.requests().iter().map(Request::tokens).collect();
    (trial, prompts)
}

/// What a prompt costs, in millionths of a dollar. The provider reports half of it as cached.
fn input_cost(tokens: u64, cached_price: f64, uncached_price: f64) -> f64 {
    let cached = tokens / 2;
    cached as f64 * cached_price + (tokens - cached) as f64 * uncached_price
}

#[track_caller]
fn assert_costs(bill: &Value, millionths: f64) {
    let cost = bill["usage"]["cost"].as_f64().unwrap();
    assert!((cost * 1e6 - millionths).abs() < 1e-3, "not {millionths} millionths: {bill}");
}

#[test]
fn each_request_is_priced_with_its_cache_and_its_surcharge() {
    let (trial, prompts) = stored_run();
    let first = prompts[0];
    trial.configure(&format!(
        "models:
  plain: {{price: {{input: 2, cached: 0.5, output: 10}}}}
  uncached: {{cache: 'off', price: {{input: 2, cached: 0.5, output: 10}}}}
  tight:
    context_window: {first}
    price:
      {{input: 2, cached: 0.5, cache_write: 3, output: 10, long_prompt: {{above: {first}, input_times: 2, output_times: 4}}}}"
    ));

    let figures = trial.listing(&["stats", "--price-as", "plain", "--price-as", "uncached", "--model", "tight"]);
    let bills = &figures["priced_as"];
    let both_replies = 2.0 * OUTPUT_TOKENS * 10.0;
    assert_costs(&bills[0], input_cost(first, 0.5, 2.0) + input_cost(prompts[1], 0.5, 2.0) + both_replies);
    assert_costs(&bills[1], (first + prompts[1]) as f64 * 2.0 + both_replies);
    let ordinary = input_cost(first, 0.5, 3.0) + OUTPUT_TOKENS * 10.0;
    let surcharged = 2.0 * input_cost(prompts[1], 0.5, 3.0) + 4.0 * OUTPUT_TOKENS * 10.0;
    assert_costs(&bills[2], ordinary + surcharged);

    assert_eq!(bills[0]["oversized_requests"], 0);
    assert_eq!(bills[2]["oversized_requests"], 1);
    assert_eq!(bills[2]["largest_prompt"], prompts[1]);
    let printed = trial.cli(&["stats", "--price-as", "tight"]).exited(0).out;
    assert_has(&printed, &["assumes the same steps", "1 prompt would not have fitted the window of tight"]);
}

#[test]
fn a_model_of_the_catalogue_needs_no_key_and_a_wrong_name_gets_the_nearest() {
    let (mut trial, prompts) = stored_run();
    let catalogue = "models: {anthropic: {claude-trial-9: {price: {input: 4, output: 0}}, claude-unpriced: {}}}";
    trial.write("../home/models.yaml", catalogue);
    let expected = 4.0 * prompts.iter().sum::<u64>() as f64;

    // The variables lead a bare id to a gateway, whose prices are not known.
    assert_costs(&trial.listing(&["stats", "--price-as", "claude-trial-9"])["priced_as"][0], expected);
    trial.variables.clear();
    let figures = trial.listing(&["stats", "--price-as", "claude-trial-9"]);
    assert_eq!(figures["priced_as"][0]["model"], "anthropic:claude-trial-9");
    assert_costs(&figures["priced_as"][0], expected);

    trial.cli(&["stats", "--price-as", "claude-trail-9"]).exited(1).says("Did you mean claude-trial-9?");
    trial.cli(&["stats", "--price-as", "claude-unpriced"]).exited(1).says("No price is known for claude-unpriced");
    assert_eq!(trial.provider.count(), 2);
}

#[test]
fn one_run_can_be_priced_and_a_fork_pays_only_for_its_own_requests() {
    let (trial, _) = stored_run();
    trial.configure("models: {same: {price: {input: 1, output: 1}}}");
    let original = trial.listing(&["runs"])[0]["id"].as_str().unwrap().to_owned();
    let fork = trial.listing(&["fork"])["run"].as_str().unwrap().to_owned();
    trial.cli(&["send", &fork, "More."]).exited(0);

    for (run, requests) in [(vec![original.as_str()], 2), (vec![fork.as_str()], 1), (vec![], 3)] {
        let figures = trial.listing(&[&["stats", "--price-as", "same"], run.as_slice()].concat());
        let bill = &figures["priced_as"][0];
        assert_eq!(bill["usage"]["requests"], requests);
        assert_costs(bill, figures["total"]["usage"]["cost"].as_f64().unwrap() * 1e6);
    }
    trial.cli(&["stats", &original, "--days", "2"]).exited(2);
}
