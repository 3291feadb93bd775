//! The runtimes of a server's members.

use std::sync::Arc;

use longhaul_core::settings::Layers;

use crate::config::home::{Home, Member, Tenancy};
use crate::services::Services;
use crate::{Error, Result, Runtime};

/// The runs of one member of a server whose admin's runs are `admin`'s. The two share their model connections.
pub fn for_member(admin: &Runtime, member: Member) -> Result<Runtime> {
    let shared = &admin.services;
    let path = member.folder.join("home");
    let store = shared.store.for_member(member.id, &path)?;
    let tenancy = Tenancy { admin_home: shared.home.path.clone(), member };
    let home = Home { path, tenancy: Some(Arc::new(tenancy)), extensions: Arc::default(), ..shared.home.clone() };
    let services = Services {
        models: Arc::clone(&shared.models),
        draining: shared.draining.clone(),
        ..Services::new(home, store)
    };
    Ok(Runtime { services, following: admin.following })
}

/// Refuses `KEY=VALUE` flags that a member may not give. Call it on all that comes from them.
pub fn vet(runtime: &Runtime, flags: &[String]) -> Result<()> {
    Layers::default().add_flags(flags)?;
    match runtime.services.home.tenancy {
        Some(_) => Layers::check_flags_for_member(flags).map_err(Error::Forbidden),
        None => Ok(()),
    }
}
