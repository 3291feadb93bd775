//! Whole runs, played out against the decisions alone.

use longhaul_core::decide::{Action, next};
use longhaul_core::event::{Event, Flaw, Output, Record, Setup, Spend};
use longhaul_core::message::{Message, Prompt, Purpose, Reply, ToolCall};
use longhaul_core::prompt::{Fit, PromptPrefix};
use longhaul_core::settings::{Capacity, Settings};
use longhaul_core::state::RunState;
use longhaul_core::system::System;
use longhaul_core::usage::Usage;
use proptest::prelude::*;

fn record(seq: u64, event: Event) -> Record {
    Record { seq, time: jiff::Timestamp::UNIX_EPOCH, agent: None, event }
}

fn start() -> RunState {
    let (settings, system, instructions) = (Settings::default(), System::cowork(), "HOUSE RULE".to_owned());
    let setup = Box::new(Setup {
        extensions: Vec::new(),
        has_workspace_hooks: false,
        settings,
        flags: vec![],
        system,
        instructions,
        platform: String::new(),
        model: "m".into(),
        output_schema: None,
        skills: Default::default(),
    });
    RunState::start(&record(
        1,
        Event::RunStarted { workspace: "w".into(), task: String::new(), setup, earlier_runs: vec![] },
    ))
    .unwrap()
}

fn user_text(prompt: &Prompt) -> String {
    prompt
        .messages
        .iter()
        .filter_map(|message| if let Message::User { text, .. } = message { Some(text.as_str()) } else { None })
        .collect()
}

proptest! {
    #![proptest_config(crate::seeded(40))]

    /// Each step is its number of calls, the size of their results, and a die for what else happens.
    #[test]
    fn every_prompt_fits_holds_the_user_s_words_and_extends_the_last(
        window in 4_000..30_000_u64,
        ratio in 0.6..1.8_f64,
        steps in prop::collection::vec((1..5_usize, 0..30_000_usize, 0..20_u8), 1..70),
    ) {
        let (mut state, models) = (start(), [Capacity { model: "m".into(), window, max_output: None, longest_reply: None }]);
        let (prefix, spend) = (PromptPrefix::new(state.root(), Default::default(), Default::default()), Spend { model: "m".into(), usage: Usage::default(), ratio: Some(ratio) });
        let mut said = vec!["THE TASK".to_owned()];
        state.apply(&record(2, Event::Said { text: said[0].clone(), sent: "now".into() }));
        let (mut last, mut decisions) = (Prompt::default(), 0);
        while let Some(&(calls, size, die)) = steps.get(state.tree.root.steps as usize) {
            decisions += 1;
            prop_assert!(decisions < 20 * steps.len(), "no progress");
            let event = match next(state.root(), &prefix, &models) {
                ended @ (Action::End { .. } | Action::Review { .. } | Action::Draw(_) | Action::Wait | Action::Arrange(_)) => panic!("{ended:?}"),
                Action::Record(event) => event,
                Action::Call(open) => {
                    Event::ToolFinished { call: open.call.id, tool: open.call.name, arguments: None, output: Output { text: state.seq.to_string() + &"x".repeat(size), ..Output::default() } }
                }
                Action::Request { purpose, prompt, .. } => {
                    prop_assert!(state.tree.root.steps == 0 || prompt.tokens() as f64 * ratio <= window as f64 * 0.84);
                    prop_assert!(prompt.system.contains("HOUSE RULE") && said.iter().all(|words| user_text(&prompt).contains(words)));
                    prop_assert!(prompt.lineage != last.lineage || prompt.messages.starts_with(&last.messages));
                    let call = |index| ToolCall { id: format!("{}-{index}", state.seq), name: "t".into(), ..ToolCall::default() };
                    match (purpose, die) {
                        (Purpose::Act, 0) if said.last() != Some(&format!("RULE {}", state.tree.root.steps)) => {
                            said.push(format!("RULE {}", state.tree.root.steps));
                            Event::Said { text: said.last().unwrap().clone(), sent: "now".into() }
                        }
                        (Purpose::Act, _) => {
                            last = prompt;
                            Event::Replied { reply: Reply { calls: (0..calls).map(call).collect(), ..Reply::default() }, spend: spend.clone() }
                        }
                        (_, 1..4) => Event::Discarded { purpose, flaw: Flaw::Empty, text: String::new(), spend: spend.clone() },
                        _ => Event::Checkpointed(Fit::new(state.root(), &prefix, &models).checkpoint(Some(("y".repeat(size), spend.clone())), vec![])),
                    }
                }
            };
            state.apply(&record(state.seq + 1, event));
        }
        let stored = serde_json::to_string(&state).unwrap();
        prop_assert_eq!(serde_json::from_str::<RunState>(&stored).unwrap(), state);
    }
}
