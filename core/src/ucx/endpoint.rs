//! An endpoint's lanes, and the rows of UCX's Endpoint Config table.

use std::collections::BTreeSet;

use super::resource::Resource;

/// Where the other end of an endpoint is, nearest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Peer {
    Itself,
    Intra,
    Inter,
}

impl Peer {
    pub(super) const ALL: [Self; 3] = [Self::Itself, Self::Intra, Self::Inter];

    pub(super) fn name(self) -> &'static str {
        ["self", "intra-node", "inter-node"][self as usize]
    }
}

/// What a lane is for, in the order that UCX prints.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Role {
    Am,
    AmBw,
    Rma,
    RmaBw,
    RkeyPtr,
    Amo,
    Keepalive,
}

impl Role {
    pub(super) fn name(self) -> &'static str {
        ["am", "am_bw", "rma", "rma_bw", "rkey_ptr", "amo", "keepalive"][self as usize]
    }
}

/// An endpoint's use of one path of a resource.
#[derive(Clone, Debug)]
pub(super) struct Lane {
    pub(super) resource: Resource,
    pub(super) path: u32,
    pub(super) roles: BTreeSet<Role>,
}

/// An endpoint's lanes, or UCX's words for why it cannot be made.
pub(super) type Endpoint = Result<Vec<Lane>, String>;

/// The resources that have a role in an endpoint.
pub(super) fn carriers(endpoint: &Endpoint, role: Role) -> impl Iterator<Item = &Resource> {
    endpoint.iter().flatten().filter(move |lane| lane.roles.contains(&role)).map(|lane| &lane.resource)
}

/// One Endpoint Config table, predicted or read from a log.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub(super) struct EndpointTable {
    pub(super) title: String,
    pub(super) rows: Vec<EndpointRow>,
}

/// The lanes of one resource.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub(super) struct EndpointRow {
    pub(super) transport: String,
    pub(super) device: String,
    pub(super) system_device: Option<String>,
    pub(super) lanes: usize,
    pub(super) roles: Vec<String>,
}

impl EndpointTable {
    pub(super) fn of_lanes(lanes: &[Lane], peer: Peer, context: Option<&str>) -> Self {
        let mut rows = Vec::new();
        for (index, Lane { resource, .. }) in lanes.iter().enumerate() {
            let is_same = |lane: &&Lane| lane.resource == *resource;
            if !lanes[..index].iter().any(|lane| is_same(&lane)) {
                let roles: BTreeSet<_> = lanes.iter().filter(is_same).flat_map(|lane| &lane.roles).collect();
                rows.push(EndpointRow {
                    transport: resource.transport.clone(),
                    device: resource.device.clone(),
                    system_device: resource.system_device.clone(),
                    lanes: lanes.iter().filter(is_same).count(),
                    roles: roles.into_iter().map(|role| role.name().to_owned()).collect(),
                });
            }
        }
        let context = context.map(|name| format!("ctx: {name}, ")).unwrap_or_default();
        // A real job numbers its configurations as it makes them, which nothing here can foresee.
        Self { title: format!("Endpoint Config #0 ({context}type: {})", peer.name()), rows }.sorted()
    }

    /// The rows in the order of UCX 1.22: by transport, then by first lane.
    pub(super) fn sorted(mut self) -> Self {
        self.rows.sort_by(|one, other| one.transport.cmp(&other.transport));
        self
    }
}
