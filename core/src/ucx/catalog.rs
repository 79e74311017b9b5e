//! What is known of each transport without seeing it: its component, its reach, its aliases and typical figures.

use super::Version;
use super::endpoint::Peer;
use super::resource::Ability::{self, *};
use super::resource::Kind::{self, Accelerator, IntraNode, Loopback, Network};
use super::resource::{Abilities, Figures, Linear, Resource};

const COPIES: &[Ability] = &[PutShort, PutBcopy, GetBcopy, Atomics, ConnectsAlone, Maps];
const ZERO_COPIES: &[Ability] = &[PutZcopy, GetZcopy, ConnectsAlone];
const RELIABLE: &[Ability] =
    &[PutShort, PutBcopy, GetBcopy, PutZcopy, GetZcopy, Atomics, PeerFailure, Invalidates];
const DATAGRAMS: &[Ability] = &[ConnectsAlone, PeerFailure];
/// MB/s of a 100 Gbit/s InfiniBand port.
const EDR: f64 = 11794.0;

struct Known {
    name: &'static str,
    component: &'static str,
    kind: Kind,
    abilities: [&'static [Ability]; 2],
    /// MB/s, latency in ns, overhead in ns, and bytes in an active message.
    figures: [f64; 4],
}

const fn known(
    name: &'static str,
    component: &'static str,
    kind: Kind,
    abilities: [&'static [Ability]; 2],
    figures: [f64; 4],
) -> Known {
    Known { name, component, kind, abilities, figures }
}

#[rustfmt::skip] // A row for each transport reads best.
const TRANSPORTS: &[Known] = &[
    known("self", "self", Loopback, [COPIES, &[RegistersHost]], [19360.0, 0.0, 10.0, 8192.0]),
    known("tcp", "tcp", Network, [DATAGRAMS, &[PutZcopy, RegistersHost]], [1131.0, 5258.0, 50000.0, 8192.0]),
    known("sysv", "sysv", IntraNode, [COPIES, &[Allocates]], [15360.0, 80.0, 10.0, 8256.0]),
    known("posix", "posix", IntraNode, [COPIES, &[Allocates]], [15360.0, 80.0, 10.0, 8256.0]),
    known("xpmem", "xpmem", IntraNode, [COPIES, &[Allocates, RegistersHost]], [15360.0, 80.0, 10.0, 8256.0]),
    known("cma", "cma", IntraNode, [ZERO_COPIES, &[PeerFailure, RegistersHost]], [11145.0, 80.0, 2000.0, 0.0]),
    known("knem", "knem", IntraNode, [ZERO_COPIES, &[RegistersHost]], [13862.0, 80.0, 2000.0, 0.0]),
    known("dc_mlx5", "ib", Network, [RELIABLE, &[ConnectsAlone, RegistersHost]], [EDR, 660.0, 40.0, 8254.0]),
    known("rc_verbs", "ib", Network, [RELIABLE, &[RegistersHost]], [EDR, 600.0, 75.0, 8255.0]),
    known("rc_mlx5", "ib", Network, [RELIABLE, &[RegistersHost]], [EDR, 600.0, 40.0, 8254.0]),
    known("ud_verbs", "ib", Network, [DATAGRAMS, &[]], [EDR, 630.0, 105.0, 4088.0]),
    known("ud_mlx5", "ib", Network, [DATAGRAMS, &[]], [EDR, 630.0, 80.0, 4088.0]),
    known("srd", "ib", Network, [DATAGRAMS, &[GetZcopy, RegistersHost]], [EDR, 620.0, 75.0, 4088.0]),
    known("cm", "ib", Network, [&[], &[ConnectsAlone]], [EDR, 600.0, 1200.0, 214.0]),
    known("rc_gda", "ib", Network, [&[], &[]], [0.0; 4]),
    known("gga_mlx5", "gga", Network, [&[], &[]], [0.0; 4]),
    known("cuda_copy", "cuda_cpy", Accelerator, [ZERO_COPIES, &[RegistersHost, RegistersCuda]], [10000.0, 8000.0, 0.0, 0.0]),
    known("cuda_ipc", "cuda_ipc", IntraNode, [ZERO_COPIES, &[PeerFailure, Invalidates, RegistersCuda]], [300000.0, 1000.0, 7000.0, 0.0]),
    known("gdr_copy", "gdr_copy", Accelerator, [&[], &[PutShort, RegistersCuda]], [6911.0, 1400.0, 0.0, 0.0]),
    known("rocm_copy", "rocm_cpy", Accelerator, [ZERO_COPIES, &[RegistersHost, RegistersRocm]], [6911.0, 100.0, 0.0, 0.0]),
    known("rocm_ipc", "rocm_ipc", Accelerator, [ZERO_COPIES, &[RegistersRocm]], [409600.0, 100.0, 0.0, 0.0]),
    known("rocm_gdr", "rocm_gdr", Accelerator, [&[], &[]], [0.0; 4]),
    known("ze_copy", "ze_cpy", Accelerator, [&[], &[]], [0.0; 4]),
    known("gaudi_gdr", "gaudi_gdr", Accelerator, [&[], &[]], [0.0; 4]),
];

/// Today's name for a transport of UCX 1.6.
pub(super) fn modern(transport: &str) -> &str {
    match transport {
        "rc" => "rc_verbs",
        "ud" => "ud_verbs",
        "mm" => "posix",
        other => other,
    }
}

/// A resource as it usually is. An unknown transport is taken for a network one that can do nothing.
pub(super) fn typical(transport: &str, device: &str) -> Resource {
    let known = TRANSPORTS.iter().find(|known| known.name == modern(transport));
    let kind = known.map_or(Network, |known| known.kind);
    let [bandwidth, latency, overhead, message_bytes] = known.map_or([0.0; 4], |known| known.figures);
    let (bandwidth, latency) = if device == "lo" { (11.91, 10960.0) } else { (bandwidth, latency) };
    let is_connected = modern(transport).starts_with("rc_");
    Resource {
        kind,
        component: known.map_or(transport, |known| known.component).to_owned(),
        transport: transport.to_owned(),
        device: device.to_owned(),
        system_device: None,
        link_layer: None,
        abilities: Abilities::of(&known.map(|known| known.abilities.concat()).unwrap_or_default()),
        figures: Figures {
            shared_bandwidth: if kind == Network { bandwidth } else { 0.0 },
            own_bandwidth: if kind == Network { 0.0 } else { bandwidth },
            latency: Linear { fixed: latency, each: f64::from(is_connected) },
            overhead,
            message_bytes,
            paths: 1,
            most_endpoints: (is_connected || transport == "tcp").then_some(256),
            ..Figures::default()
        },
    }
}

/// The farthest peer that a resource can reach.
pub(super) fn reach(resource: &Resource) -> Peer {
    match resource.kind {
        Network if resource.device != "lo" => Peer::Inter,
        Network | IntraNode => Peer::Intra,
        Accelerator if resource.transport.ends_with("_ipc") => Peer::Intra,
        Accelerator | Loopback => Peer::Itself,
    }
}

/// Whether other transports set up their connections through this one.
pub(super) fn is_helper(transport: &str) -> bool {
    matches!(modern(transport), "ud_verbs" | "ud_mlx5" | "ugni_udt")
}

/// Each alias in the order that UCX searches them, with the release that brought it and its members. A
/// member marked `*` is enabled for connection set-up only; `@N` is the release that added a member.
const ALIASES: &[(&str, u32, &str)] = &[
    ("mm", 0, "posix sysv xpmem"),
    ("sm", 0, "posix sysv xpmem knem cma"),
    ("shm", 0, "posix sysv xpmem knem cma"),
    (
        "ib",
        0,
        "rc_verbs ud_verbs rc_mlx5 ud_mlx5 dc_mlx5 gga_mlx5@19 srd@20 rc_gda@21 *ud_mlx5@19 *ud_verbs@19",
    ),
    ("ud_v", 0, "ud_verbs"),
    ("ud_x", 0, "ud_mlx5"),
    ("ud", 0, "ud_mlx5 ud_verbs"),
    ("rc_v", 0, "rc_verbs *ud_verbs"),
    ("rc_x", 0, "rc_mlx5 *ud_mlx5"),
    ("rc", 0, "rc_mlx5 *ud_mlx5 rc_verbs *ud_verbs"),
    ("dc", 0, "dc_mlx5 *ud_mlx5@13"),
    ("dc_x", 0, "dc_mlx5 *ud_mlx5@13"),
    ("ugni", 0, "ugni_smsg *ugni_udt ugni_rdma"),
    ("cuda", 0, "cuda_copy cuda_ipc gdr_copy"),
    ("rocm", 0, "rocm_copy rocm_ipc rocm_gdr"),
    ("ze", 17, "ze_copy ze_ipc ze_gdr"),
    ("gga", 19, "gga_mlx5"),
    ("gaudi", 21, "gaudi_gdr"),
];

/// How an alias holds a transport.
pub(super) struct Membership {
    pub(super) alias: &'static str,
    pub(super) for_setup_only: bool,
}

/// The aliases that hold a transport in a release.
pub(super) fn memberships(transport: &str, version: Version) -> impl Iterator<Item = Membership> {
    let aliases = ALIASES.iter().filter(move |(_, since, _)| version.since(*since));
    aliases.flat_map(move |&(alias, _, members)| {
        members.split(' ').filter_map(move |member| {
            let (name, since) = member.split_once('@').unwrap_or((member, "0"));
            let is_member =
                name.trim_start_matches('*') == modern(transport) && version.since(since.parse().ok()?);
            is_member.then_some(Membership { alias, for_setup_only: name.starts_with('*') })
        })
    })
}

/// Every name that UCX_TLS takes on some machine.
pub(super) fn names() -> impl Iterator<Item = &'static str> {
    let members = ALIASES.iter().flat_map(|(_, _, members)| members.split(' '));
    let members = members.filter_map(|member| member.trim_start_matches('*').split('@').next());
    TRANSPORTS.iter().map(|known| known.name).chain(ALIASES.iter().map(|(alias, ..)| *alias)).chain(members)
}

/// Whether a name in UCX_TLS stands for transports that need an RDMA adapter.
pub(super) fn needs_rdma(name: &str) -> bool {
    ["ib", "rc", "ud", "dc", "srd"].contains(&name.split('_').next().unwrap_or_default())
}
