//! A workspace's task board.

use longhaul_engine::events::TaskStatus;
use longhaul_engine::{Board, NewTask, Task};

use crate::support::{Fixture, SAY_DONE};

/// The new task, or why the board refuses it.
async fn add(board: &Board, title: &str, after: &[u64]) -> Result<Task, String> {
    board.add(NewTask { title: title.to_owned(), after: after.to_vec(), ..Default::default() }).await.unwrap()
}

async fn titles(board: &Board, with_done: bool) -> Vec<String> {
    let tasks = board.tasks(with_done).await.unwrap();
    tasks.into_iter().map(|task| task.title).collect()
}

#[tokio::test]
async fn a_task_waits_until_those_before_it_are_done() {
    let fixture = Fixture::new(SAY_DONE);
    let board = fixture.open().board(&fixture.workspace).unwrap();
    let dig = add(&board, "Dig", &[]).await.unwrap();
    let plant = add(&board, "Plant", &[dig.id]).await.unwrap();
    assert_eq!(plant.waits_for, [dig.id]);
    assert_eq!(plant.standing(), "blocked");

    let dug = board.settle_by_hand(dig.id, true).await.unwrap().unwrap();

    assert_eq!(dug.status, TaskStatus::Done);
    assert_eq!(board.task(plant.id).await.unwrap().unwrap().standing(), "ready");
    assert_eq!(titles(&board, false).await, ["Plant"]);
    assert_eq!(titles(&board, true).await, ["Dig", "Plant"]);
}

#[tokio::test]
async fn no_task_waits_for_one_that_is_removed() {
    let fixture = Fixture::new(SAY_DONE);
    let board = fixture.open().board(&fixture.workspace).unwrap();
    let dig = add(&board, "Dig", &[]).await.unwrap();
    let plant = add(&board, "Plant", &[dig.id]).await.unwrap();

    board.remove(dig.id).await.unwrap().unwrap();

    assert_eq!(titles(&board, true).await, ["Plant"]);
    assert_eq!(board.task(plant.id).await.unwrap().unwrap().standing(), "ready");
}

#[tokio::test]
async fn the_board_says_why_it_refuses_a_task() {
    let fixture = Fixture::new(SAY_DONE);
    let board = fixture.open().board(&fixture.workspace).unwrap();

    assert_eq!(add(&board, " ", &[]).await.unwrap_err(), "A task needs a title.");
    assert_eq!(add(&board, "Plant", &[7]).await.unwrap_err(), "There is no task 7 on this workspace's board.");
}

#[tokio::test]
async fn each_workspace_has_its_own_board() {
    let fixture = Fixture::new(SAY_DONE);
    let runtime = fixture.open();
    add(&runtime.board(&fixture.workspace).unwrap(), "Dig", &[]).await.unwrap();

    let same = fixture.open().board(&fixture.workspace).unwrap();
    assert_eq!(titles(&same, true).await, ["Dig"]);
    let other = runtime.board(&fixture.other_workspace()).unwrap();
    assert!(titles(&other, true).await.is_empty());
}
