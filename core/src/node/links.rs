//! From where each NVLink or XGMI link ends to how many links join two GPUs.

use super::{Gpu, GpuIndex, PciAddress, Peer};

/// The links of one GPU.
#[derive(Clone, Default)]
pub(super) struct Links {
    /// The far GPU of each bundle of links, and the bundle's size.
    pub direct: Vec<(PciAddress, u32)>,
    pub to_switches: u32,
}

impl Gpu {
    /// The entry for another GPU, which is made if there is none.
    pub(super) fn peer_mut(&mut self, gpu: GpuIndex) -> &mut Peer {
        let place = self.peers.iter().position(|peer| peer.gpu == gpu).unwrap_or_else(|| {
            self.peers.push(Peer { gpu, ..Peer::default() });
            self.peers.len() - 1
        });
        &mut self.peers[place]
    }
}

/// Fills in the peers of each GPU. Switches join every GPU that has links to them.
pub(super) fn connect(gpus: &mut [Gpu], links: &[Links]) {
    let names: Vec<_> = gpus.iter().map(|gpu| (gpu.index, gpu.pci)).collect();
    for (gpu, ours) in gpus.iter_mut().zip(links) {
        for (&(index, pci), theirs) in names.iter().zip(links) {
            let direct = ours.direct.iter().filter(|&&(end, _)| Some(end) == pci).map(|&(_, count)| count);
            let count = direct.fold(ours.to_switches.min(theirs.to_switches), u32::saturating_add);
            if index != gpu.index && count > 0 {
                gpu.peer_mut(index).links = count;
            }
        }
    }
}
