//! The labels of lscpu's summary, in the languages that it is translated into.

/// What a line of the summary tells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Label {
    Architecture,
    Cpus,
    Online,
    Offline,
    ThreadsPerCore,
    CoresPerSocket,
    Sockets,
    Model,
    Hypervisor,
    L3,
    NumaCount,
    NumaCpus(u32),
}

/// Each label's spellings, reduced to their letters in lower case.
const SPELLINGS: [(Label, &str); 11] = [
    (
        Label::Architecture,
        "architecture architectuur architektur architektura arkitektur arquitectura arquitetura mimari архитектура архітектура アーキテクチャ 架构",
    ),
    (Label::Cpus, "cpus cpu cpuer početcpu processeurs процесори"),
    (
        Label::Online,
        "onlinecpuslist listaaktywnychcpu listadascpusonline listadecpusonline listadelascpusenlínea \
         listaöveraktivacpuer listedeprocesseursenligne listederonlinecpus onlinecpuslijst seznamzapnutýchcpu \
         списокробочихцп オンラインになっているcpuのリスト 在线cpu列表",
    ),
    (
        Label::Offline,
        "offlinecpuslist listanieaktywnychcpu listadascpusoffline listadecpusoffline listadelascpusfueradelínea \
         listaöverinaktivacpuer listedeprocesseurshorsligne listederofflinecpus offlinecpuslijst \
         seznamvypnutýchcpu списоквимкненихцп オフラインになっているcpuのリスト 离线cpu列表",
    ),
    (
        Label::ThreadsPerCore,
        "threadspercore dradenperkern hilosdeprocesamientopornúcleo threadsparcœur threadspernúcleo threadsprokern \
         trådarperkärna tópicospornúcleo vlákennajádro wątkównardzeń çekirdekbaşınaişparçacığı потоківнаядро \
         потоковнаядро コアあたりのスレッド数 每个核的线程数",
    ),
    (
        Label::CoresPerSocket,
        "corespersocket cœursparsocket jadernapatici kerneprosockel kernenpervoet kärnorperuttag núcleosporsoquete \
         núcleosporsocket rdzeninagniazdo soketbaşınaçekirdek ядернасокет ソケットあたりのコア数 每个座的核数",
    ),
    // On Arm machines whose firmware names no sockets, lscpu calls the kernel's packages clusters.
    (
        Label::Sockets,
        "sockets clusters cpusockets cpuvoeten gniazd patic sockel soketler soquetes uttag сокети сокетов ソケット数 座",
    ),
    (
        Label::Model,
        "modelname modellname modellnamn modelnaam nazwamodelu nomdemodèle nombredelmodelo nomedomodelo \
         názevmodelu имямодели назвамоделі モデル名 型号名称",
    ),
    (Label::Hypervisor, "hypervisorvendor hypervisoranbieter 超管理器厂商"),
    (Label::L3, "l3 l3cache cachel3 cachél3 cachedel3 l3keš l3önbelleği кешl3 l3キャッシュ l3缓存"),
    (
        Label::NumaCount,
        "numanodes modosnuma numadüğümüleri numanoder numaノード数 numa节点 numaknoten nósdenuma nósnuma nœudsnuma \
         uzlynuma węzłównuma вузлиnuma",
    ),
];

/// Tells labels apart.
pub(super) struct Labels(rustc_hash::FxHashMap<&'static str, Label>);

impl Labels {
    pub fn new() -> Self {
        let pairs = SPELLINGS
            .iter()
            .flat_map(|&(label, spellings)| spellings.split(' ').map(move |spelling| (spelling, label)));
        Self(pairs.collect())
    }

    pub fn of(&self, label: &str) -> Option<Label> {
        if label.len() > 100 || label.contains(['=', '_', '[', '"']) {
            return None;
        }
        let letters: String =
            label.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect();
        self.0.get(letters.as_str()).copied().or_else(|| {
            // In every language, a NUMA node's line has the word, the node's number and no other.
            let names_cpus = ["cpu", "proces", "işlemci", "процес"].iter().any(|word| letters.contains(word));
            let number = letters.trim_matches(|c: char| !c.is_ascii_digit()).parse().ok()?;
            (letters.contains("numa") && names_cpus).then_some(Label::NumaCpus(number))
        })
    }
}
