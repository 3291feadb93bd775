//! `doctor`: what is set up, and what is wrong with it.

use std::path::Path;
use std::time::Instant;

use longhaul_core::message::{Message, Prompt, Purpose, ToolSpec};
use longhaul_core::settings::{Mechanism, Profile, Source, is_deployment_flag};
use longhaul_core::templates::template;
use longhaul_core::text;
use longhaul_tools::Shell;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;

use crate::Runtime;
use crate::admin::asking::ask_once;
use crate::config::Config;
use crate::config::home::Home;
use crate::run::context::RunContext;
use crate::services::{local, models};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    Ok,
    /// Worth knowing, but runs will work.
    Note,
    Problem,
}

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Finding {
    pub level: Level,
    pub topic: String,
    pub text: String,
}

fn finding(level: Level, topic: &str, text: impl ToString) -> Finding {
    Finding { level, topic: topic.to_owned(), text: text.to_string() }
}

fn judge(topic: &str, outcome: Result<String, impl ToString>) -> Finding {
    outcome.map_or_else(|problem| finding(Level::Problem, topic, problem), |text| finding(Level::Ok, topic, text))
}

/// Checks a home and a workspace. Nothing is sent anywhere unless `online`, which sends one request.
pub async fn examine(home: &Path, workspace: &Path, flags: &[String], online: bool) -> Vec<Finding> {
    let runtime = Runtime::open_with(home, flags);
    let soundness = match &runtime {
        Ok(runtime) => runtime.services.store.check().await.map_err(|error| error.to_string()),
        Err(error) => Err(error.to_string()),
    };
    let shared = runtime.as_ref().ok().filter(|runtime| runtime.services.store.is_shared());
    let mut findings = vec![match shared {
        Some(runtime) => judge("store", soundness.map(|()| runtime.services.store.location())),
        None => judge("home", soundness.map(|()| home.display().to_string())),
    }];
    findings.extend(shared.and_then(|runtime| runtime.services.store.cluster()?.temporal.clone()).map(|address| {
        let text = format!("Runs wait for a `longhaul worker`, which reaches Temporal at {}.", String::from(address));
        finding(Level::Note, "cluster", text)
    }));
    match Config::load(home, workspace, &[flags.to_vec()]) {
        Ok(config) => findings.extend(examine_settings(&config)),
        Err(error) => findings.push(finding(Level::Problem, "settings", error)),
    }
    let flags = Vec::from_iter(flags.iter().filter(|flag| !is_deployment_flag(flag)).cloned());
    match (RunContext::prepare(&Home::own(home), workspace, &flags), runtime) {
        (Ok(run_context), Ok(runtime)) if online => {
            let outcome = probe(&runtime, &run_context).await;
            findings.push(judge("probe", outcome));
            runtime.close().await;
        }
        (Err(error), _) if !findings.iter().any(|known| known.text == error.to_string()) => {
            findings.push(finding(Level::Problem, "settings", error));
        }
        _ => {}
    }
    findings
}

/// Asks the model that these `KEY=VALUE` flags would choose for one streamed tool call, and says how that went.
pub async fn try_model(runtime: &Runtime, workspace: &Path, flags: &[String]) -> Result<String, String> {
    probe(runtime, &RunContext::prepare(&runtime.services.home, workspace, flags).map_err(|error| error.to_string())?)
        .await
}

async fn probe(runtime: &Runtime, run_context: &RunContext) -> Result<String, String> {
    let profile = run_context.acting_models().next().ok_or("There is no model.")?;
    runtime
        .services
        .home
        .terms()
        .and_then(|terms| terms.refusal(profile.settings.price.is_some()))
        .map_or(Ok(()), Err)?;
    ask_for_call(runtime, run_context, &profile).await.map_err(|problem| run_context.config.secrets.mask(problem))
}

async fn ask_for_call(runtime: &Runtime, run_context: &RunContext, profile: &Profile) -> Result<String, String> {
    let parameters = json!({"type": "object", "properties": {"word": {"type": "string"}}, "required": ["word"]});
    let tool = ToolSpec { name: "echo".to_owned(), description: "Repeats a word.".to_owned(), parameters };
    let (system, messages) = (template("probe", &json!({})), vec![Message::user("ready")]);
    let prompt = Prompt { system, messages, tools: [tool].into(), ..Prompt::default() };
    let start = Instant::now();
    let (completion, pieces, lessons) = ask_once(runtime, run_context, profile, Purpose::Probe, &prompt).await?;
    if !completion.reply.calls.iter().any(|call| call.name == "echo" && call.malformed.is_none()) {
        let said = text::brief(&completion.reply.text, 100);
        return Err(format!(
            "{} answered, but did not call the tool (\"{said}\"). Try --set model.tool_mode=text.",
            profile.name
        ));
    }
    let usage =
        if completion.usage.is_some() { "reported its usage" } else { "reported no usage, so that will be estimated" };
    let (seconds, pieces) = (start.elapsed().as_secs_f64(), text::count(pieces, "piece"));
    Ok(format!("{} called the tool in {seconds:.1} s, streamed {pieces} and {usage}.{lessons}", profile.name))
}

fn examine_settings(config: &Config) -> Vec<Finding> {
    let settings = &config.settings;
    let mut findings = vec![finding(Level::Ok, "workspace", config.workspace.display())];
    let tiers = [("fast tier", &settings.tiers.fast), ("strong tier", &settings.tiers.strong)];
    let roles = settings.roles.all().map(|(role, name)| (format!("{role} model"), name));
    let named = roles.into_iter().chain(tiers.map(|(tier, name)| (tier.to_owned(), name.as_deref())));
    for (topic, name) in named.chain(settings.fallback.iter().map(|name| ("fallback".to_owned(), Some(name.as_str()))))
    {
        let checked = name.map(|name| {
            config
                .model(name)
                .and_then(|profile| models::check(&profile, &config.workspace).map(|()| describe(&profile)))
        });
        findings.extend(checked.map(|outcome| judge(&topic, outcome)));
    }
    findings.push(judge(
        "shell",
        Shell::find(settings.shell.path.as_deref()).map(|shell| shell.path.display().to_string()),
    ));
    let mechanism = config
        .open_workspace()
        .map_err(|error| error.to_string())
        .and_then(|workspace| config.sandbox(&workspace).mechanism());
    findings.push(match mechanism {
        Ok(mechanism) => finding(
            if mechanism == Mechanism::Landlock { Level::Note } else { Level::Ok },
            "sandbox",
            format!("{}: {}", mechanism.name(), holds(mechanism)),
        ),
        Err(why) => finding(
            Level::Note,
            "sandbox",
            format!("None ({why}). `auto` asks before each command, and commands run with all your rights."),
        ),
    });
    if let untrusted @ [_, ..] = config.untrusted() {
        findings.push(finding(
            Level::Note,
            "trust",
            format!("Not in force until `longhaul trust`: {}", untrusted.join("; ")),
        ));
    }
    let optional = |topic: &str, found: Result<String, String>| {
        found.map_or_else(|advice| finding(Level::Note, topic, advice), |what| finding(Level::Ok, topic, what))
    };
    let program = |name: &str, advice: &str| {
        which::which(name).map(|path| path.display().to_string()).map_err(|_| advice.to_owned())
    };
    let browser = longhaul_tools::find_browser(&settings.web).map(|path| path.display().to_string());
    findings.extend([
        optional(
            "browser",
            browser.map_err(|advice| {
                format!("{advice} The browser tool needs it, and a PDF from Markdown needs it or Pandoc.")
            }),
        ),
        optional(
            "LaTeX",
            program(
                longhaul_tools::latex_engine().unwrap_or("xelatex"),
                "Not found, so no PDF can be built from LaTeX. Install TeX Live, MiKTeX or Tectonic.",
            ),
        ),
        optional(
            "pandoc",
            program("pandoc", "Not found, so formulas and citations in Markdown stay plain text in a PDF."),
        ),
        optional("git", program("git", "Not found. Worktrees need it, and so does installing from a repository.")),
    ]);
    findings.extend(
        config.skills().skipped.iter().map(|(folder, reason)| {
            finding(Level::Note, "skill", format!("{} is skipped: {reason}.", folder.display()))
        }),
    );
    findings.push(match local::program() {
        Ok(path) => finding(Level::Ok, "llama-server", path.display()),
        Err(advice) => finding(Level::Note, "llama-server", advice),
    });
    findings
}

fn holds(mechanism: Mechanism) -> String {
    let particular = match mechanism {
        Mechanism::Namespaces => {
            "Git's hooks and settings and .longhaul are read-only, hidden files cannot be read, and a run's commands share a private loopback."
        }
        Mechanism::Bubblewrap => {
            "Git's hooks and settings and .longhaul are read-only, and hidden files cannot be read. One command cannot reach another's server without the network."
        }
        Mechanism::Seatbelt => {
            "Git's hooks and settings and .longhaul are read-only, and hidden files cannot be read. This machine's own loopback is reachable."
        }
        Mechanism::Landlock => {
            "Not held: commands can read .env and hidden files inside the workspace, and change the modes and times of files outside it; \
             changes to git's hooks and .longhaul are undone only afterwards; there is no loopback. Install bubblewrap for more."
        }
    };
    format!(
        "commands write only to the workspace and their own temporary folder, cannot read Longhaul's home or your keys, and have no network unless allowed. {particular}"
    )
}

fn describe(profile: &Profile) -> String {
    let place = match &profile.source {
        Source::Server(address) => {
            let key = if profile.settings.api_key.is_some() { "with a key" } else { "with no key" };
            format!("at {address} ({} API, {key})", json!(profile.api()).as_str().unwrap_or_default())
        }
        Source::Local(_) => "on a llama-server that Longhaul starts".to_owned(),
        Source::Script(_) => return format!("{}, a script and not a model", profile.name),
    };
    let price = profile.settings.price.map_or("price unknown".to_owned(), |price| {
        format!("${} in and ${} out per million tokens", price.input.get(), price.output.get())
    });
    format!("{} {place}; window {}; {price}", profile.name, profile.capacity().window)
}
