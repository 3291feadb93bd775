//! Whole runs, simulated with nothing but the state and the decisions: no model, tool or store.

use jiff::{SignedDuration, Timestamp};
use longhaul_core::assessment::Style;
use longhaul_core::decide::{Action, next};
use longhaul_core::event::{Effect, Event, Flaw, Output, Record, Setup, Spend, Splice};
use longhaul_core::message::{Message, Prompt, Purpose, Reply, ToolCall};
use longhaul_core::prompt::{Fit, PromptPrefix, PromptTools};
use longhaul_core::settings::{Capacity, Profile, Settings, Source};
use longhaul_core::state::RunState;
use longhaul_core::system::System;
use longhaul_core::usage::Usage;
use proptest::prelude::*;
use serde_json::json;

const MODEL: &str = "m";
const INSTRUCTIONS: &str = "HOUSE RULE";
/// A sixth of the window is kept for the reply.
const MAX_PROMPT_SHARE: f64 = 0.84;
/// A run that needs more decisions than this makes no progress.
const MAX_DECISIONS_PER_STEP: usize = 20;

/// What the simulated model, tools and user do in one step.
#[derive(Debug, Clone, Copy)]
struct ScriptedStep {
    calls: usize,
    /// The length of each result, and of a checkpoint.
    characters: usize,
    /// At 0, the user sends a message first. From 1 to 3, the model writes no usable checkpoint. If it is odd, the calls edit a file.
    die: u8,
}

fn scripted_step() -> impl Strategy<Value = ScriptedStep> {
    (1..5_usize, 0..30_000_usize, 0..20_u8).prop_map(|(calls, characters, die)| ScriptedStep { calls, characters, die })
}

struct Simulation {
    state: RunState,
    prefix: PromptPrefix,
    model: Capacity,
    /// The tokens that the model counts for each estimated one.
    ratio: f64,
    user_messages: Vec<String>,
    /// The prompt of the last step.
    last_prompt: Prompt,
    now: Timestamp,
}

impl Simulation {
    fn start(window: u64, ratio: f64) -> Self {
        let setup = Box::new(Setup {
            sandbox: Default::default(),
            settings: Settings::default(),
            flags: Vec::new(),
            system: System::cowork(),
            instructions: INSTRUCTIONS.to_owned(),
            platform: String::new(),
            model: MODEL.to_owned(),
            output_schema: None,
            skills: Default::default(),
            extensions: Vec::new(),
            has_workspace_hooks: false,
            addresses: Default::default(),
            key_flags: Vec::new(),
        });
        let started = Event::RunStarted {
            workspace: "w".into(),
            task: String::new(),
            setup,
            earlier_runs: Vec::new(),
            copied_before: None,
        };
        let now = Timestamp::UNIX_EPOCH;
        let state = RunState::start(&record(1, now, started)).unwrap();
        let prefix = PromptPrefix::new(state.root(), PromptTools::default(), Style::default());
        let model = Capacity {
            model: MODEL.to_owned(),
            window,
            max_output: None,
            longest_reply: None,
            tariff: Default::default(),
        };

        let mut simulation =
            Self { state, prefix, model, ratio, user_messages: Vec::new(), last_prompt: Prompt::default(), now };
        simulation.send("THE TASK".to_owned());
        simulation
    }

    fn steps_taken(&self) -> usize {
        self.state.tree.root.steps as usize
    }

    fn apply(&mut self, event: Event) {
        let seq = self.state.seq + 1;
        self.state.apply(&record(seq, self.now, event));
    }

    fn send(&mut self, text: String) {
        self.user_messages.push(text.clone());
        self.apply(Event::Said { text, sent: "now".to_owned() });
    }

    fn spend(&self) -> Spend {
        Spend { model: MODEL.to_owned(), usage: Usage::default(), ratio: Some(self.ratio) }
    }

    /// Asks what to do next, and does it as `step` says.
    fn perform_next_action(&mut self, step: ScriptedStep) -> Result<(), TestCaseError> {
        let action = next(self.state.root(), &self.prefix, std::slice::from_ref(&self.model));
        match action {
            Action::Record(event) => self.apply(event),
            Action::Call(open) => self.finish_call(open.call, step),
            Action::Request { purpose, prompt, .. } => {
                self.check(&prompt)?;
                if purpose == Purpose::Act {
                    self.take_step(prompt, step);
                } else {
                    self.write_checkpoint(purpose, step);
                }
            }
            unexpected => panic!("{unexpected:?}"),
        }
        Ok(())
    }

    fn check(&self, prompt: &Prompt) -> Result<(), TestCaseError> {
        // Before the first reply, the model's ratio is not known.
        if self.steps_taken() > 0 {
            prop_assert!(prompt.tokens() as f64 * self.ratio <= self.model.window as f64 * MAX_PROMPT_SHARE);
        }

        prop_assert!(prompt.system.contains(INSTRUCTIONS));
        let shown = user_text(prompt);
        for message in &self.user_messages {
            prop_assert!(shown.contains(message.as_str()));
        }

        if prompt.lineage == self.last_prompt.lineage {
            prop_assert!(prompt.messages.starts_with(&self.last_prompt.messages));
        }
        Ok(())
    }

    fn take_step(&mut self, prompt: Prompt, step: ScriptedStep) {
        let message = format!("RULE {}", self.steps_taken());
        if step.die == 0 && self.user_messages.last() != Some(&message) {
            self.send(message);
            return;
        }

        let mut calls = Vec::new();
        for index in 0..step.calls {
            let id = format!("{}-{index}", self.state.seq);
            calls.push(ToolCall { id, name: "t".to_owned(), ..ToolCall::default() });
        }
        let spend = self.spend();
        self.last_prompt = prompt;
        self.apply(Event::Replied { reply: Reply { calls, ..Reply::default() }, spend });
    }

    fn finish_call(&mut self, call: ToolCall, step: ScriptedStep) {
        // Every result is different, or the agent would be stopped for being in a loop.
        let text = format!("at {} {}", self.state.seq, "x".repeat(step.characters));
        let splices = vec![Splice { start: step.characters / 100, removed: 1, added: 40 }];
        let effects =
            if step.die % 2 == 1 { vec![Effect::Edited { path: "file".to_owned(), splices }] } else { Vec::new() };
        let output = Output { text, effects, ..Output::default() };
        self.apply(Event::ToolFinished { call: call.id, tool: call.name, output, arguments: None });
    }

    fn write_checkpoint(&mut self, purpose: Purpose, step: ScriptedStep) {
        let spend = self.spend();
        if (1..=3).contains(&step.die) {
            self.apply(Event::Discarded { purpose, flaw: Flaw::Empty, text: String::new(), spend });
            return;
        }

        let fit = Fit::new(self.state.root(), &self.prefix, std::slice::from_ref(&self.model));
        let agent = &self.state.tree.root;
        let places = agent.working_set.places(agent.steps);
        let blocks = places.first().map(|places| places.blocks(&"a line of the file\n".repeat(400), "hash"));
        let checkpoint = fit.checkpoint(Some(("y".repeat(step.characters), spend)), blocks.unwrap_or_default());
        self.apply(Event::Checkpointed(checkpoint));
    }
}

fn record(seq: u64, time: Timestamp, event: Event) -> Record {
    Record { seq, time, agent: None, event }
}

fn user_text(prompt: &Prompt) -> String {
    let mut all = String::new();
    for message in &prompt.messages {
        if let Message::User { text, .. } = message {
            all.push_str(text);
        }
    }
    all
}

proptest! {
    #![proptest_config(crate::seeded(40))]

    #[test]
    fn every_prompt_fits_holds_the_user_s_words_and_extends_the_last(
        window in 4_000..30_000_u64,
        ratio in 0.6..1.8_f64,
        script in prop::collection::vec(scripted_step(), 1..70),
    ) {
        let mut simulation = Simulation::start(window, ratio);
        let mut decisions = 0;
        while let Some(step) = script.get(simulation.steps_taken()) {
            decisions += 1;
            prop_assert!(decisions < MAX_DECISIONS_PER_STEP * script.len(), "no progress");
            simulation.perform_next_action(*step)?;
        }

        let stored = serde_json::to_string(&simulation.state).unwrap();
        prop_assert_eq!(serde_json::from_str::<RunState>(&stored).unwrap(), simulation.state);
    }
}

/// Takes steps with results of 600 tokens until a checkpoint is asked for, and says how many that took. The result of
/// step `slow_step` comes after ten minutes.
fn steps_until_checkpoint(model: &str, slow_step: Option<usize>) -> usize {
    let settings = serde_json::from_str(model).unwrap();
    let profile =
        Profile { name: MODEL.to_owned(), id: MODEL.to_owned(), source: Source::Script(String::new()), settings };
    let mut simulation = Simulation::start(1_000_000, 1.0);
    simulation.model.tariff = profile.capacity().tariff;

    let step = ScriptedStep { calls: 1, characters: 2400, die: 10 };
    while simulation.state.tree.root.window.memo.is_empty() {
        simulation.perform_next_action(step).unwrap();
        if Some(simulation.steps_taken()) == slow_step && simulation.state.tree.root.window.open_call().is_some() {
            simulation.now += SignedDuration::from_mins(10);
        }
    }
    simulation.steps_taken()
}

#[test]
fn a_checkpoint_comes_when_it_pays_at_the_model_s_prices() {
    let priced = |cached: f64| json!({"price": {"input": 3, "cached": cached, "output": 15}}).to_string();
    assert_eq!(steps_until_checkpoint(&priced(0.3), None), 25);
    assert_eq!(steps_until_checkpoint(&priced(0.06), None), 48);
    assert_eq!(steps_until_checkpoint(&priced(3.0), None), 12);

    // A model with no price, or a free one, is taken to have the usual proportions.
    assert_eq!(steps_until_checkpoint("{}", None), 25);
    assert_eq!(steps_until_checkpoint(r#"{"price": {"input": 0, "output": 0}}"#, None), 25);
}

#[test]
fn a_cold_cache_brings_a_checkpoint_forward_unless_there_is_little_to_drop() {
    assert_eq!(steps_until_checkpoint("{}", Some(18)), 18);
    assert_eq!(steps_until_checkpoint("{}", Some(5)), 25);
    assert_eq!(steps_until_checkpoint(r#"{"cache_lifetime": "1h"}"#, Some(18)), 25);
}
