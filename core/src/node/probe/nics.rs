//! Network interfaces and RDMA adapters in sysfs.

use super::Files;
use super::devices::Device;
use crate::node::natural_order;
use crate::node::{Description, LinkLayer, Nic, NicKind, Port, pci};

pub(super) fn add(node: &mut Description, files: &dyn Files) {
    let adapters = entries(files, "infiniband").map(|(name, folder)| adapter(node, files, name, &folder));
    let interfaces = entries(files, "net").filter_map(|(name, folder)| interface(node, files, name, &folder));
    (node.nics, node.virtual_nics) = adapters.chain(interfaces).partition(|nic| nic.pci.is_some());
    node.pair_interfaces_with_adapters();
}

/// The name and folder of each member of a class, `mlx5_2` before `mlx5_10`.
fn entries(files: &dyn Files, class: &'static str) -> impl Iterator<Item = (String, String)> {
    let mut names = files.list(&format!("sys/class/{class}"));
    names.sort_by(|one, other| natural_order(one).cmp(&natural_order(other)));
    names.into_iter().map(move |name| (name.clone(), format!("sys/class/{class}/{name}")))
}

fn located(node: &Description, files: &dyn Files, name: String, folder: &str) -> Nic {
    let Some(device) = Device::behind(files, folder) else { return Nic { name, ..Nic::default() } };
    Nic {
        name,
        kind: if device.vendor() == Some(pci::SLINGSHOT_VENDOR) { NicKind::Slingshot } else { NicKind::Net },
        pci: Some(device.address),
        cpus: device.local_cpus(node).unwrap_or_else(|| node.all_cpus()),
        pci_path: device.pci_path(),
        ..Nic::default()
    }
}

fn adapter(node: &Description, files: &dyn Files, name: String, folder: &str) -> Nic {
    let port = |number: u32| {
        let text = |file: &str| files.text(&format!("{folder}/ports/{number}/{file}"));
        // `2.5 Gb/sec (1X SDR)`
        let gbps = text("rate").and_then(|rate| rate.split(' ').next()?.parse::<f64>().ok());
        Port {
            number,
            up: text("state").map(|state| state.contains("ACTIVE")),
            mbps: gbps.map(|gbps| (gbps * 1000.0) as u32).filter(|&mbps| mbps > 0),
            link_layer: match text("link_layer").as_deref() {
                Some("InfiniBand" | "IB") => Some(LinkLayer::InfiniBand),
                Some("Ethernet") => Some(LinkLayer::Ethernet),
                _ => None,
            },
        }
    };
    let mut nic = Nic { kind: NicKind::Rdma, ..located(node, files, name, folder) };
    nic.set_ports(files.numbered(&format!("{folder}/ports"), "").into_iter().map(port).collect());
    nic
}

/// `None` for a plain file among the interfaces, such as `bonding_masters`.
fn interface(node: &Description, files: &dyn Files, name: String, folder: &str) -> Option<Nic> {
    const ARPHRD_ETHER: u32 = 1;
    const ARPHRD_INFINIBAND: u32 = 32;
    if files.read(folder).is_some() {
        return None;
    }
    let up = files.text(&format!("{folder}/operstate")).and_then(|state| match state.as_str() {
        "up" => Some(true),
        // Loopback and some drivers never report a state. Their carrier cannot be read while they are down.
        "unknown" => {
            files.value::<u32>(&format!("{folder}/carrier")).map(|carrier| carrier == 1).or(Some(false))
        }
        _ => Some(false),
    });
    let mbps = files.value::<i32>(&format!("{folder}/speed")).and_then(|mbps| u32::try_from(mbps).ok());
    let link_layer = match files.value(&format!("{folder}/type")) {
        Some(ARPHRD_ETHER) => Some(LinkLayer::Ethernet),
        Some(ARPHRD_INFINIBAND) => Some(LinkLayer::InfiniBand),
        _ => None,
    };
    let mbps = mbps.filter(|&mbps| mbps > 0 && up != Some(false));
    Some(Nic { up, mbps, link_layer, ..located(node, files, name, folder) })
}
