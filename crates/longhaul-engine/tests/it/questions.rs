//! Approvals and an agent's own questions.

use longhaul_engine::events::{Kind, QuestionKind, Seq};
use longhaul_engine::{Continue, Error, Input, Status};

use crate::support::{CALL_GATE, Fixture, Gate, SAY_DONE, assert_completed, call_result, error_of, finish};

const ASK_TWICE: &str = r#"
replies:
  - calls: [{tool: ask_user, arguments: {question: "Which colour?"}}]
  - calls: [{tool: ask_user, arguments: {question: "Which size?"}}]
  - say: "{{ results[0] }} and {{ results[1] }}"
"#;

fn answer_to(question: Seq, text: &str) -> Continue {
    Continue::new(Input::Answer { text: text.to_owned(), to: Some(question) })
}

#[tokio::test]
async fn a_tool_that_needs_approval_runs_only_after_a_yes() {
    let fixture = Fixture::new(CALL_GATE);
    let gate = Gate::opened();
    let runtime = fixture.open().with_tool(gate.tool().needs_approval(true)).unwrap();
    let run = fixture.run_to(Status::Waiting, &runtime, &["approve=auto"]).await;

    let questions = runtime.questions(&run).await.unwrap();
    assert_eq!(questions.len(), 1);
    let Kind::Question { kind, tool, .. } = &questions[0].kind else { panic!("{questions:?}") };
    assert_eq!(*kind, QuestionKind::Approval);
    assert_eq!(tool.as_deref(), Some("gate"));

    let error = error_of(runtime.answer(&run, "perhaps").await);
    assert!(matches!(error, Error::Input(_)), "{error}");
    assert_eq!(gate.calls(), 0);

    assert_completed(&finish(runtime.answer(&run, "yes").await).await, "done");
    assert_eq!(gate.calls(), 1);
    assert!(runtime.questions(&run).await.unwrap().is_empty());
}

#[tokio::test]
async fn a_no_reaches_the_model_with_its_reason() {
    let fixture = Fixture::new(CALL_GATE);
    let gate = Gate::opened();
    let runtime = fixture.open().with_tool(gate.tool().needs_approval(true)).unwrap();
    let run = fixture.run_to(Status::Waiting, &runtime, &[]).await;

    assert_completed(&finish(runtime.answer(&run, "no, it is too late").await).await, "done");

    assert_eq!(gate.calls(), 0);
    assert_eq!(call_result(&runtime, &run).await.unwrap_err(), "Not done: the user said no. it is too late");
}

#[tokio::test]
async fn a_run_that_approves_of_all_does_not_ask() {
    let fixture = Fixture::new(CALL_GATE);
    let gate = Gate::opened();
    let runtime = fixture.open().with_tool(gate.tool().needs_approval(true)).unwrap();

    fixture.run_to(Status::Completed, &runtime, &["approve=all"]).await;

    assert_eq!(gate.calls(), 1);
}

#[tokio::test]
async fn an_answer_to_a_particular_question_goes_to_no_other() {
    let fixture = Fixture::new(ASK_TWICE);
    let runtime = fixture.open();
    let run = fixture.run_to(Status::Waiting, &runtime, &[]).await;
    let question = runtime.questions(&run).await.unwrap().remove(0);
    assert!(matches!(&question.kind, Kind::Question { kind: QuestionKind::Ask, text, .. } if text == "Which colour?"));
    let colour = question.seq.unwrap();

    let ending = finish(runtime.resume(&run, answer_to(colour, "green")).await).await;
    assert_eq!(ending.status, Status::Waiting);

    let error = error_of(runtime.resume(&run, answer_to(colour, "blue")).await);
    assert!(matches!(error, Error::Overtaken), "{error}");
    let error = error_of(runtime.resume(&run, answer_to(1, "blue")).await);
    assert!(matches!(&error, Error::Input(text) if text == "Event 1 is not a question."), "{error}");

    assert_completed(&finish(runtime.answer(&run, "large").await).await, "green and large");
}

#[tokio::test]
async fn an_answer_needs_an_open_question() {
    let fixture = Fixture::new(SAY_DONE);
    let runtime = fixture.open();
    let run = fixture.run_to(Status::Completed, &runtime, &[]).await;

    let error = error_of(runtime.answer(&run, "yes").await);

    assert!(matches!(&error, Error::Input(text) if text.contains("no open question")), "{error}");
}
