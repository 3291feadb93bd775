//! What all requests share, and what the server does by itself: resuming runs and firing schedules.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use longhaul_core::event::Status;
use longhaul_core::settings::is_deployment_flag;
use longhaul_engine::{Continue, Error, Firing, Member, Result, Runtime, StoreError};
pub(crate) use longhaul_store::blocking;
use longhaul_store::{Account, Accounts, OWNER};
use tokio_util::sync::CancellationToken;

use crate::Options;
use crate::auth::{OneTime, Passwords};
use crate::metrics::Metrics;
use crate::standing::Standing;
use crate::tenant::Tenant;
use crate::throttle::Throttles;
use crate::workspaces::Workspaces;

const SCHEDULE_TICK: Duration = Duration::from_millis(500);
const ACCOUNT_TICK: Duration = Duration::from_secs(2);
const SHORTEST_TOKEN: usize = 16;

pub(crate) struct App {
    /// With the home and the workspace resolved.
    pub(crate) options: Options,
    pub(crate) accounts: Accounts,
    pub(crate) passwords: Passwords,
    pub(crate) throttles: Throttles,
    pub(crate) metrics: Arc<Metrics>,
    /// The codes that set the owner up, and that log the owner in.
    pub(crate) setup: OneTime,
    pub(crate) entry: OneTime,
    pub(crate) closing: CancellationToken,
    pub(crate) runtime: Runtime,
    tenants: tokio::sync::Mutex<BTreeMap<u64, Arc<Tenant>>>,
}

/// One line on standard error, which may be closed, and may be a terminal that obeys what it is sent.
pub fn log(text: &str) {
    use std::io::Write;
    let line = text.replace(char::is_control, " ");
    let _ = writeln!(std::io::stderr(), "{:.0} {line}", jiff::Timestamp::now());
}

impl App {
    pub(crate) async fn open(mut options: Options) -> Result<Arc<Self>> {
        if options.owner_token.as_ref().is_some_and(|token| token.len() < SHORTEST_TOKEN) {
            return Err(Error::Setup(format!("LONGHAUL_TOKEN must have at least {SHORTEST_TOKEN} characters.")));
        }
        // So that it has a resolved path.
        longhaul_store::make_private_folder(&options.home)?;
        options.home = dunce::canonicalize(&options.home).unwrap_or(options.home);
        let runtime = Runtime::open_with(&options.home, &options.flags)?.without_relayed_deltas();
        let accounts = runtime.store().accounts()?;
        options.flags.retain(|flag| !is_deployment_flag(flag));
        let config = runtime.config(&options.workspace, &options.flags)?;
        if options.flags.iter().any(|flag| config.may_hold_key(flag)) {
            return Err(Error::Setup(
                "A key in a flag is not stored, so runs could not be resumed. Put it in a settings file or a variable."
                    .to_owned(),
            ));
        }
        options.workspace = config.open_workspace()?.root().to_owned();
        let setup = OneTime::default();
        if options.reset_owner || accounts.get(OWNER).await?.is_some_and(|owner| owner.password.is_none()) {
            setup.issue();
        }
        let (passwords, throttles, metrics, entry, closing, tenants) = Default::default();
        Ok(Arc::new(Self { options, accounts, passwords, throttles, metrics, setup, entry, closing, runtime, tenants }))
    }

    fn folder_of(&self, member: u64) -> PathBuf {
        self.options.home.join("users").join(member.to_string())
    }

    /// The runs and workspaces of `account`, which are made ready on first use.
    pub(crate) async fn tenant(&self, account: &Account) -> Result<Arc<Tenant>> {
        let mut tenants = self.tenants.lock().await;
        if let Some(tenant) = tenants.get(&account.id) {
            return Ok(Arc::clone(tenant));
        }
        // A request may have been under way while its user was deleted.
        let account =
            self.accounts.get(account.id).await?.ok_or_else(|| Error::Input("That user is gone.".to_owned()))?;
        let Options { home, workspace, flags, .. } = self.options.clone();
        let standing = Arc::new(Standing::load(&self.accounts, &account).await?);
        let (runtime, workspaces, flags) = if account.id == OWNER {
            (self.runtime.clone(), Workspaces::Anywhere { default: workspace, home }, flags)
        } else {
            let folder = self.folder_of(account.id);
            let workspaces = Workspaces::within(folder.join("workspaces"))?;
            let member = Member {
                id: account.id,
                folder,
                admin_workspace: workspace,
                admin_flags: flags,
                terms: Arc::clone(&standing) as _,
            };
            (self.runtime.for_member(member)?, workspaces, Vec::new())
        };
        let tenant = Arc::new(Tenant::new(self, account.id, runtime, workspaces, flags, standing));
        tenants.insert(account.id, Arc::clone(&tenant));
        Ok(tenant)
    }

    /// Ends a member's runs, and removes the account with all that it has stored.
    pub(crate) async fn remove_member(&self, account: &Account) -> Result<()> {
        // A home that cannot be opened has no runs going, and can still be removed.
        if let Ok(tenant) = self.tenant(account).await {
            tenant.cancel_all().await?;
            tenant.runtime.halt().await;
            tenant.runtime.close().await;
        }
        self.accounts.remove(account.id).await?;
        self.tenants.lock().await.remove(&account.id);
        self.runtime.store().remove_member(account.id).await?;
        let folder = self.folder_of(account.id);
        let failed = |error| Error::Setup(format!("The user is gone, but not all of their files: {error}"));
        blocking(move || if folder.exists() { std::fs::remove_dir_all(folder) } else { Ok(()) }).await.map_err(failed)
    }

    /// One user's trouble holds up no other's runs.
    pub(crate) async fn resume_driven(&self) -> Result<()> {
        for account in self.accounts.all().await?.iter().filter(|account| !account.disabled) {
            let Ok(tenant) = self.tenant(account).await.inspect_err(|error| log(&error.to_string())) else { continue };
            for run in self.accounts.driven(account.id).await? {
                let outcome = match tenant.find(&run).await.map(|run| run.status) {
                    Ok(Status::Interrupted) => {
                        tenant.resume(&run, Continue::default()).await.map(|()| log(&format!("Resumed run {run}.")))
                    }
                    // Another server on this home has it.
                    Ok(Status::Running) => Ok(()),
                    Ok(_) | Err(Error::Store(StoreError::NoSuchRun(_))) => {
                        self.accounts.mark_driven(account.id, &run, false).await.map(drop).map_err(Error::from)
                    }
                    Err(error) => Err(error),
                };
                if let Err(error) = outcome {
                    log(&format!("Run {run} was not resumed, and will be tried at the next start: {error}"));
                    self.accounts.mark_driven(account.id, &run, true).await?;
                }
            }
        }
        Ok(())
    }

    async fn open_tenants(&self) -> Vec<Arc<Tenant>> {
        self.tenants.lock().await.values().cloned().collect()
    }

    /// Where other processes share the store, takes in what they have changed and spent.
    pub(crate) async fn follow_accounts(self: Arc<Self>) {
        while self.runtime.store().is_shared()
            && self.closing.run_until_cancelled(tokio::time::sleep(ACCOUNT_TICK)).await.is_some()
        {
            // Each request reports a store that cannot be reached.
            let members = self.open_tenants().await.into_iter().filter(|tenant| !tenant.is_admin());
            for tenant in members {
                match self.accounts.get(tenant.user).await {
                    Ok(Some(account)) => drop(tenant.standing.refresh(account).await),
                    Ok(None) => {
                        self.tenants.lock().await.remove(&tenant.user);
                        tenant.runtime.halt().await;
                        tenant.runtime.close().await;
                    }
                    Err(_) => break,
                }
            }
        }
    }

    pub(crate) async fn fire_schedules(self: Arc<Self>) {
        let mut last_problems = BTreeMap::new();
        while !self.runtime.store().is_clustered()
            && self.closing.run_until_cancelled(tokio::time::sleep(SCHEDULE_TICK)).await.is_some()
        {
            for tenant in self.open_tenants().await.iter().filter(|tenant| tenant.standing.is_active()) {
                if !tenant.has_room().await.unwrap_or_default() {
                    continue;
                }
                let firings = tenant.runtime.fire_schedules().await.unwrap_or_else(|error| {
                    if last_problems.insert(tenant.user, error.to_string()) != Some(error.to_string()) {
                        log(&format!("Schedules cannot be fired: {error}"));
                    }
                    Vec::new()
                });
                for (id, firing) in firings {
                    match firing {
                        Firing::Started(drive) | Firing::Resumed(drive) => tenant.adopt(drive).await,
                        Firing::Failed(problem) => {
                            log(&format!("Schedule {id} of user {} did not start: {problem}", tenant.user))
                        }
                        _ => {}
                    }
                }
            }
        }
    }

    /// Runs stop before the servers that they use, or they would record those as having failed.
    pub(crate) async fn close(&self) {
        let tenants = self.open_tenants().await;
        for tenant in &tenants {
            tenant.runtime.halt().await;
        }
        for tenant in &tenants {
            tenant.standing.settle().await;
            tenant.runtime.close().await;
        }
    }
}
