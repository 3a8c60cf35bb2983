//! Holds the source of the consumer and the producer to the layers that `docs/architecture.md` describes.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

type ModulePath = Vec<String>;

/// Each may import only those before it.
const LAYERS: [&str; 21] = [
    "types",
    "read",
    "checkpoint",
    "consumer::config",
    "consumer::core",
    "consumer::shared",
    "consumer::tasks",
    "consumer::api",
    "producer::record",
    "producer::partitioner",
    "producer::config",
    "producer::completion",
    "producer::core",
    "producer::shared",
    "producer::tasks",
    "producer::api",
    "share::config",
    "share::core",
    "share::shared",
    "share::tasks",
    "share::api",
];

/// The code of every module, without its comments and its tests.
fn modules() -> BTreeMap<ModulePath, String> {
    fn visit(path: &Path, module: ModulePath, found: &mut BTreeMap<ModulePath, String>) {
        for entry in fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()) {
            let name = entry.file_stem().unwrap().to_str().unwrap();
            let own = [module.clone(), vec![name.to_owned()]].concat();
            if entry.is_dir() {
                visit(&entry, own, found);
            } else if !["tests", "testing"].contains(&name) {
                let text = fs::read_to_string(&entry).unwrap();
                let lines = text.lines().take_while(|line| *line != "mod tests {");
                let code = Vec::from_iter(lines.filter(|line| !line.trim().starts_with("//")));
                let is_root = ["mod", "lib"].contains(&name);
                found.insert(if is_root { module.clone() } else { own }, code.join("\n"));
            }
        }
    }
    let mut found = BTreeMap::new();
    visit(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), Vec::new(), &mut found);
    found
}

/// The full path of everything that a module's top-level `use` statements name.
fn imports(module: &ModulePath, code: &str) -> Vec<ModulePath> {
    let mut paths = Vec::new();
    let code = code.replace("pub use ", "use ").replace("pub(crate) use ", "use ");
    for statement in code.split("\nuse ").skip(1).filter_map(|text| text.split(';').next()) {
        let statement = statement.replace(char::is_whitespace, "").replace("{self,", "{");
        let (stem, leaves) = statement.split_once('{').unwrap_or(("", &statement));
        for leaf in leaves.trim_end_matches('}').split(',').filter(|leaf| !leaf.is_empty()) {
            let mut path = module.clone();
            for segment in format!("{stem}{leaf}").split("::") {
                match segment {
                    "crate" => path.clear(),
                    "super" => drop(path.pop()),
                    "self" => {}
                    name => path.push(name.to_owned()),
                }
            }
            paths.push(path);
        }
    }
    paths
}

/// For each module, the modules that define what it imports. Re-exports are followed.
fn dependencies() -> BTreeMap<ModulePath, BTreeSet<ModulePath>> {
    let modules = modules();
    let imports: BTreeMap<_, _> = modules.iter().map(|(m, code)| (m, imports(m, code))).collect();
    let definer = |mut path: ModulePath| loop {
        let depth = (0..=path.len()).rfind(|depth| modules.contains_key(&path[..*depth])).unwrap();
        let module = path[..depth].to_vec();
        match imports[&module].iter().find(|it| it.last() == path.last() && **it != path) {
            Some(source) if path.len() == depth + 1 => path = source.clone(),
            _ => break module,
        }
    };
    let of = |paths: &Vec<ModulePath>| paths.iter().cloned().map(definer).collect();
    imports.iter().map(|(module, paths)| ((*module).clone(), of(paths))).collect()
}

fn layer(module: &ModulePath) -> Option<usize> {
    LAYERS.iter().position(|layer| module.join("::").starts_with(layer))
}

#[test]
fn no_import_runs_upwards() {
    let mut layers_seen = BTreeSet::new();
    for (module, used) in dependencies() {
        for (used, (ours, theirs)) in
            used.iter().filter_map(|used| Some((used, layer(&module).zip(layer(used))?)))
        {
            assert!(theirs <= ours, "{} imports {}", module.join("::"), used.join("::"));
            layers_seen.insert(theirs);
        }
    }
    assert_eq!(layers_seen.len(), LAYERS.len());
}

/// A directory counts as one module to its neighbours. Within it, a file may use what the
/// directory's `mod.rs` defines, since that is how one type is spread over several files.
#[test]
fn no_import_runs_in_a_circle() {
    let is_layered = |module: &ModulePath| layer(module).is_some_and(|layer| layer > 0);
    let mut edges = BTreeSet::new();
    for (module, used) in dependencies().into_iter().filter(|(module, _)| is_layered(module)) {
        for used in used {
            if let Some(fork) = module.iter().zip(&used).position(|(ours, theirs)| ours != theirs) {
                edges.insert((module[..=fork].join("::"), used[..=fork].join("::")));
            }
        }
    }
    assert!(edges.contains(&("consumer::tasks".to_owned(), "consumer::core".to_owned())));
    // What is left once every dead end has been taken away is a circle.
    while let Some(dead_end) = edges.iter().find(|(from, to)| {
        edges.iter().all(|(next, _)| next != to) || edges.iter().all(|(_, last)| last != from)
    }) {
        edges.remove(&dead_end.clone());
    }
    assert!(edges.is_empty(), "{edges:#?}");
}

#[test]
fn the_cores_do_no_io_and_read_no_clock() {
    const FORBIDDEN: [&str; 12] = [
        "tokio",
        "async ",
        "Mutex",
        "std::io",
        "std::fs",
        "std::thread",
        "net::",
        "runtime::",
        "Cluster",
        "::now(",
        ".elapsed(",
        "SystemTime",
    ];
    let is_of_core = |path: &ModulePath| path.get(1).is_some_and(|name| name == "core");
    let modules = Vec::from_iter(modules().into_iter().filter(|(path, _)| is_of_core(path)));
    for role in ["consumer", "producer", "share"] {
        assert!(modules.iter().filter(|(path, _)| path[0] == role).count() > 20);
    }
    for (module, code) in modules {
        for word in FORBIDDEN {
            assert!(!code.contains(word), "{} has {word:?}", module.join("::"));
        }
    }
}
