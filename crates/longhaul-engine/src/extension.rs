//! What a program adds to the runs that it drives: tools and hooks of its own.

use std::fmt::Display;
use std::panic::AssertUnwindSafe;
use std::path::PathBuf;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use indexmap::IndexMap;
use longhaul_core::message::{Arguments, ToolSpec};
use longhaul_core::settings::HookPoint;
use longhaul_core::system::{TOOLS, is_mcp};
use longhaul_core::text::is_name;
use longhaul_tools::arguments;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{Error, Result, schema};

/// One of the program's functions. The error is for the model, or the reason why a hook blocks.
pub(crate) struct Function<I, O>(Arc<dyn Fn(I) -> BoxFuture<'static, Result<O, String>> + Send + Sync>);

impl<I, O> Clone for Function<I, O> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<I, O> Function<I, O> {
    pub(crate) fn new<F: Future<Output = Result<O, String>> + Send + 'static>(
        function: impl Fn(I) -> F + Send + Sync + 'static,
    ) -> Self {
        Self(Arc::new(move |input| function(input).boxed()))
    }

    /// A panic in the function is returned as its error, so that the run goes on.
    pub(crate) async fn call(&self, input: I) -> Result<O, String> {
        let outcome = AssertUnwindSafe(async { (self.0)(input).await }).catch_unwind().await;
        outcome.unwrap_or_else(|_| Err("It panicked, and the outcome is unknown.".to_owned()))
    }
}

/// A call of one of the program's tools.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct ToolCall {
    /// They fit the tool's schema.
    pub arguments: Arguments,
    pub run: String,
    pub agent: String,
    pub workspace: PathBuf,
}

/// A tool that the program itself carries out. See [`Runtime::with_tool`](crate::Runtime::with_tool).
#[derive(Clone)]
pub struct Tool {
    pub(crate) spec: ToolSpec,
    pub(crate) only_reads: bool,
    pub(crate) needs_approval: bool,
    pub(crate) function: Function<ToolCall, String>,
}

impl Tool {
    /// A tool from a typed function. The doc comments of `A` and its fields are what the model reads about it.
    ///
    /// A string result goes to the model as it is, any other as JSON, and an error as its text.
    pub fn new<A, R, E, F>(name: &str, function: impl Fn(A) -> F + Send + Sync + 'static) -> Self
    where
        A: DeserializeOwned + JsonSchema,
        R: Serialize,
        E: Display,
        F: Future<Output = Result<R, E>> + Send + 'static,
    {
        let ToolSpec { description, parameters, .. } = arguments::spec::<A>(name);
        Self::from_schema(name, &description, parameters, move |call: ToolCall| {
            let work = arguments::parse(call.arguments).map(&function);
            async move {
                let work = work.map_err(|failure| failure.0)?;
                let result = work.await.map_err(|error| error.to_string())?;
                result_text(result)
            }
        })
    }

    /// A tool whose JSON Schema is known only at run time.
    pub fn from_schema<F: Future<Output = Result<String, String>> + Send + 'static>(
        name: &str,
        description: &str,
        parameters: Value,
        function: impl Fn(ToolCall) -> F + Send + Sync + 'static,
    ) -> Self {
        let spec = ToolSpec { name: name.to_owned(), description: description.to_owned(), parameters };
        Self { spec, only_reads: false, needs_approval: false, function: Function::new(function) }
    }

    /// It changes nothing, so it is called again after a crash. Otherwise the model is told that the outcome is unknown.
    pub fn only_reads(self, only_reads: bool) -> Self {
        Self { only_reads, ..self }
    }

    /// Each call waits for a yes, unless the run approves of `all`.
    pub fn needs_approval(self, needs_approval: bool) -> Self {
        Self { needs_approval, ..self }
    }
}

/// What the model reads of a tool's result.
fn result_text(result: impl Serialize) -> Result<String, String> {
    match serde_json::to_value(result) {
        Ok(Value::String(text)) => Ok(text),
        Ok(value) => Ok(value.to_string()),
        Err(error) => Err(format!("It ran, but its result is not JSON: {error}")),
    }
}

/// All the tools and hooks that a program has added to its runtime.
#[derive(Clone, Default)]
pub(crate) struct Extensions {
    pub(crate) tools: IndexMap<String, Tool>,
    pub(crate) hooks: Vec<(HookPoint, Function<Value, Value>)>,
}

impl Extensions {
    pub(crate) fn add_tool(&mut self, tool: Tool) -> Result<()> {
        let name = tool.spec.name.clone();
        let refuse = |problem: &str| Err(Error::Setup(format!("The tool `{name}` {problem}.")));
        if !is_name(&name) {
            return refuse("needs a name of up to 64 ASCII letters, digits, `_` and `-`, starting with a letter");
        }
        let is_built_in = TOOLS.is_built_in(&name) || TOOLS.groups.contains_key(&name);
        if is_built_in || is_mcp(&name) || self.tools.contains_key(&name) {
            return refuse("has the name of another tool, or of a group; rename it");
        }
        if tool.spec.parameters["type"] != "object" {
            return refuse("must take an object of named arguments");
        }
        if let Err(why) = schema::compile(&tool.spec.parameters) {
            return refuse(&format!("has parameters that are no JSON Schema: {why}"));
        }
        self.tools.insert(name, tool);
        Ok(())
    }

    /// The names that a run stores, so that it can tell when a process without them continues it.
    pub(crate) fn names(&self) -> Vec<String> {
        let tools = self.tools.keys().cloned();
        let hooks = self.hooks.iter().map(|(point, _)| point.extension_name());
        tools.chain(hooks).collect()
    }

    pub(crate) fn has_hook(&self, point: HookPoint) -> bool {
        self.hooks.iter().any(|(hooked, _)| *hooked == point)
    }
}
