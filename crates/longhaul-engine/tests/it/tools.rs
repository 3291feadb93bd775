//! A program's own tools.

use longhaul_engine::{Error, Runtime, Status, Tool, ToolCall};
use longhaul_testkit::{Provider, call, say};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::support::{
    CALL_GATE, Fixture, Gate, SAY_DONE, TASK, assert_completed, call_result, call_results, error_of, strings,
};

/// Look up how many of an article are in stock.
#[derive(Deserialize, JsonSchema)]
struct Stock {
    /// As the catalogue spells it.
    article: String,
}

#[derive(Serialize)]
struct InStock {
    count: u32,
}

async fn stock(Stock { article }: Stock) -> Result<InStock, String> {
    match article.as_str() {
        "bolts" => Ok(InStock { count: 12 }),
        "trouble" => panic!("this tool is meant to panic"),
        _ => Err(format!("We do not sell {article}.")),
    }
}

async fn article_in_capitals(Stock { article }: Stock) -> Result<String, String> {
    Ok(article.to_uppercase())
}

async fn describe_call(call: ToolCall) -> Result<String, String> {
    let described =
        json!({"arguments": call.arguments, "run": call.run, "agent": call.agent, "workspace": call.workspace});
    Ok(described.to_string())
}

/// What the model is told when it calls `tool`, which is named `stock`, with `arguments`. The run must go on.
async fn call_stock(tool: Tool, arguments: Value) -> Result<String, String> {
    let script = json!({"replies": [{"calls": [{"tool": "stock", "arguments": arguments}]}, {"say": "done"}]});
    let fixture = Fixture::new(&script.to_string());
    let runtime = fixture.open().with_tool(tool).unwrap();
    let run = fixture.run_to(Status::Completed, &runtime, &[]).await;
    call_result(&runtime, &run).await
}

#[track_caller]
fn assert_refused(runtime: &Runtime, tool: Tool, problem: &str) {
    let error = error_of(runtime.clone().with_tool(tool));
    assert!(matches!(&error, Error::Setup(text) if text.contains(problem)), "{error}");
}

#[tokio::test]
async fn the_model_sees_a_schema_with_the_doc_comments_and_gets_the_result_as_json() {
    let provider = Provider::in_order([call("stock", json!({"article": "bolts"})), say("done")]);
    let fixture = Fixture::new(SAY_DONE);
    let runtime = fixture.open().with_tool(Tool::new("stock", stock)).unwrap();
    let mut flags = strings(&["model.id=openai:mock", "model.api_key=key-for-tests"]);
    flags.push(format!("model.base_url={}", provider.url()));

    let drive = runtime.start(&fixture.workspace, TASK, &flags).await.unwrap();
    assert_completed(&drive.finish().await.unwrap(), "done");

    let steps = provider.steps();
    let offered = steps[0].body["tools"].as_array().unwrap();
    let spec = offered.iter().map(|tool| &tool["function"]).find(|spec| spec["name"] == "stock").unwrap();
    assert_eq!(spec["description"], "Look up how many of an article are in stock.");
    let article = json!({"type": "string", "description": "As the catalogue spells it."});
    assert_eq!(spec["parameters"]["properties"], json!({"article": article}));
    assert_eq!(spec["parameters"]["required"], json!(["article"]));
    assert_eq!(provider.result(0), r#"{"count":12}"#);
}

#[tokio::test]
async fn a_string_result_is_not_quoted() {
    let told = call_stock(Tool::new("stock", article_in_capitals), json!({"article": "bolts"})).await;

    assert_eq!(told.unwrap(), "BOLTS");
}

#[tokio::test]
async fn an_error_fails_the_call_with_its_text() {
    let told = call_stock(Tool::new("stock", stock), json!({"article": "kites"})).await;

    assert_eq!(told.unwrap_err(), "We do not sell kites.");
}

#[tokio::test]
async fn a_panic_fails_the_call_and_not_the_run() {
    let told = call_stock(Tool::new("stock", stock), json!({"article": "trouble"})).await;

    assert_eq!(told.unwrap_err(), "It panicked, and the outcome is unknown.");
}

#[tokio::test]
async fn arguments_that_do_not_fit_the_schema_never_reach_the_function() {
    let schema = json!({"type": "object", "properties": {"article": {"enum": ["bolts"]}}});
    let untyped = Tool::from_schema("stock", "Look it up.", schema, describe_call);
    let cases = [(Tool::new("stock", stock), json!({})), (untyped, json!({"article": "kites"}))];

    for (tool, arguments) in cases {
        let told = call_stock(tool, arguments).await.unwrap_err();
        assert!(told.starts_with("Not run: the arguments do not fit the tool's schema"), "{told}");
        assert!(told.contains("article"), "{told}");
    }
}

#[tokio::test]
async fn a_tool_from_a_schema_learns_who_calls_it() {
    let fixture = Fixture::new("replies: [{calls: [{tool: describe, arguments: {size: 3}}]}, {say: done}]");
    let schema = json!({"type": "object", "properties": {"size": {"type": "integer"}}});
    let tool = Tool::from_schema("describe", "Describe this call.", schema, describe_call);
    let runtime = fixture.open().with_tool(tool).unwrap();

    let run = fixture.run_to(Status::Completed, &runtime, &[]).await;

    let told: Value = serde_json::from_str(&call_result(&runtime, &run).await.unwrap()).unwrap();
    assert_eq!(told, json!({"arguments": {"size": 3}, "run": run, "agent": "clerk", "workspace": fixture.workspace}));
}

#[tokio::test]
async fn a_tool_needs_a_valid_name_of_its_own() {
    let fixture = Fixture::new(SAY_DONE);
    let runtime = fixture.open().with_tool(Tool::new("stock", stock)).unwrap();

    let too_long = "a".repeat(65);
    for name in ["", "9lives", "two words", "库存", too_long.as_str()] {
        assert_refused(&runtime, Tool::new(name, stock), "needs a name of up to 64 ASCII letters");
    }
    for name in ["stock", "read_file", "edit", "mcp__shop__stock"] {
        assert_refused(&runtime, Tool::new(name, stock), "has the name of another tool, or of a group");
    }
    runtime.with_tool(Tool::new(&"a".repeat(64), stock)).unwrap();
}

#[tokio::test]
async fn a_tool_needs_the_schema_of_an_object() {
    let fixture = Fixture::new(SAY_DONE);
    let runtime = fixture.open();

    let of_a_string = Tool::from_schema("stock", "Look it up.", json!({"type": "string"}), describe_call);
    assert_refused(&runtime, of_a_string, "must take an object");

    let broken = Tool::from_schema("stock", "Look it up.", json!({"type": "object", "required": 3}), describe_call);
    assert_refused(&runtime, broken, "no JSON Schema");
}

#[tokio::test]
async fn a_read_only_run_may_call_only_tools_that_only_read() {
    let script = "replies: [{calls: [{tool: gate}, {tool: stock, arguments: {article: bolts}}]}, {say: done}]";
    let fixture = Fixture::new(script);
    let gate = Gate::opened();
    let runtime = fixture.open().with_tool(gate.tool()).unwrap();
    let runtime = runtime.with_tool(Tool::new("stock", stock).only_reads(true)).unwrap();

    let run = fixture.run_to(Status::Completed, &runtime, &["approve=read-only"]).await;

    let results = call_results(&runtime, &run).await;
    assert!(matches!(&results[0], Err(told) if told.contains("read-only")), "{results:?}");
    assert_eq!(results[1], Ok(r#"{"count":12}"#.to_owned()));
    assert_eq!(gate.calls(), 0);
}

#[tokio::test]
async fn a_tool_that_an_agent_names_goes_to_that_agent_alone() {
    let fixture = Fixture::new(CALL_GATE);
    let system = "agents: {clerk: {prompt: Do the task.}, porter: {prompt: Do the task., tools: [gate]}}";
    std::fs::write(fixture.home.join("systems").join("pair.yaml"), system).unwrap();
    let runtime = fixture.open().with_tool(Gate::opened().tool()).unwrap();

    let as_porter = fixture.run_to(Status::Completed, &runtime, &["system=pair", "agent=porter"]).await;
    assert_eq!(call_result(&runtime, &as_porter).await.unwrap(), "passed");

    let as_clerk = fixture.run_to(Status::Completed, &runtime, &["system=pair", "agent=clerk"]).await;
    let told = call_result(&runtime, &as_clerk).await.unwrap_err();
    assert!(told.starts_with("There is no tool named gate."), "{told}");
}
