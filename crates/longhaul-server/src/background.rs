//! What the server does without a request: resuming runs, firing schedules and keeping accounts up to date.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use longhaul_core::event::Status;
use longhaul_engine::admin::{self, Heard};
use longhaul_engine::{Continue, Error, Firing, Result, StoreError};
use longhaul_store::OWNER;
use tokio::sync::mpsc;

use crate::app::App;
use crate::log;
use crate::tenant::Tenant;

const SCHEDULE_INTERVAL: Duration = Duration::from_millis(500);
const ACCOUNT_INTERVAL: Duration = Duration::from_secs(2);

/// Resumes the runs that the server was driving when it last stopped. One user's trouble holds up no other's runs.
pub(crate) async fn resume_driven_runs(app: &App) -> Result<()> {
    for account in app.accounts.all().await? {
        if account.disabled {
            continue;
        }
        let tenant = match app.tenant(&account).await {
            Ok(tenant) => tenant,
            Err(error) => {
                log(&error.to_string());
                continue;
            }
        };

        for run in app.accounts.driven(account.id).await? {
            if let Err(error) = resume_if_interrupted(app, &tenant, &run).await {
                log(&format!("Run {run} was not resumed, and will be tried at the next start: {error}"));
                app.accounts.mark_driven(account.id, &run, true).await?;
            }
        }
    }
    Ok(())
}

async fn resume_if_interrupted(app: &App, tenant: &Arc<Tenant>, run: &str) -> Result<()> {
    let status = tenant.find(run).await.map(|summary| summary.status);
    match status {
        Ok(Status::Interrupted) => {
            tenant.resume(run, Continue::default()).await?;
            log(&format!("Resumed run {run}."));
        }
        // Another server on this home is driving it.
        Ok(Status::Running) => {}
        Ok(_) | Err(Error::Store(StoreError::NoSuchRun(_))) => {
            app.accounts.mark_driven(tenant.user, run, false).await?;
        }
        Err(error) => return Err(error),
    }
    Ok(())
}

/// Waits for `interval`. Returns false if the server begins to stop first.
async fn next_tick(app: &App, interval: Duration) -> bool {
    app.closing.run_until_cancelled(tokio::time::sleep(interval)).await.is_some()
}

/// Where other processes share the store, keeps reading what they have changed in members' accounts, and charged to them.
pub(crate) async fn refresh_accounts(app: Arc<App>) {
    if !app.runtime.store().is_shared() {
        return;
    }

    while next_tick(&app, ACCOUNT_INTERVAL).await {
        for tenant in app.loaded_tenants().await {
            if tenant.is_admin() {
                continue;
            }
            // Errors are not logged here, because every request already reports a store that cannot be reached.
            match app.accounts.get(tenant.user).await {
                Ok(Some(account)) => {
                    let _ = tenant.budget.refresh(account).await;
                }
                Ok(None) => {
                    app.forget_tenant(tenant.user).await;
                    tenant.runtime.halt().await;
                    tenant.runtime.close().await;
                }
                Err(_) => break,
            }
        }
    }
}

/// Keeps starting the scheduled runs that are due. In a cluster, the workers do that instead.
pub(crate) async fn fire_schedules(app: Arc<App>) {
    if app.runtime.store().is_clustered() {
        return;
    }

    // Each user's last error, so that one which persists is logged only once.
    let mut last_errors = BTreeMap::<u64, String>::new();
    while next_tick(&app, SCHEDULE_INTERVAL).await {
        for tenant in app.loaded_tenants().await {
            if let Err(error) = fire_due_schedules(&tenant).await {
                let message = error.to_string();
                if last_errors.get(&tenant.user) != Some(&message) {
                    log(&format!("Schedules cannot be fired: {message}"));
                    last_errors.insert(tenant.user, message);
                }
            }
        }
    }
}

async fn fire_due_schedules(tenant: &Arc<Tenant>) -> Result<()> {
    if !tenant.budget.is_enabled() || !tenant.has_room().await.unwrap_or(false) {
        return Ok(());
    }

    for (id, firing) in tenant.runtime.fire_schedules().await? {
        match firing {
            Firing::Started(drive) | Firing::Resumed(drive) => tenant.adopt(drive).await,
            Firing::Failed(problem) => log(&format!("Schedule {id} of user {} did not start: {problem}", tenant.user)),
            _ => {}
        }
    }
    Ok(())
}

/// Takes orders from the chats that the owner has paired.
pub(crate) async fn listen_to_chats(app: Arc<App>) {
    if let Err(error) = listen_for_owner(&app).await {
        log(&format!("Paired chats are not listened to: {error}"));
    }
}

async fn listen_for_owner(app: &App) -> Result<()> {
    let Some(owner) = app.accounts.get(OWNER).await? else { return Ok(()) };
    let tenant = app.tenant(&owner).await?;
    let config = tenant.runtime.config(&tenant.workspaces.for_settings(), &tenant.flags)?;

    let (sender, mut news) = mpsc::unbounded_channel();
    let follow = async {
        while let Some(heard) = news.recv().await {
            match heard {
                Heard::Drive(drive) => tenant.adopt(*drive).await,
                Heard::Remark(text) => log(&text),
            }
        }
    };
    let (outcome, ()) = tokio::join!(admin::listen(&tenant.runtime, &config, &tenant.flags, true, sender), follow);
    outcome
}
