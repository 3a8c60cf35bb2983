//! The manual reads the same in rustdoc as in the repository.

use std::fs;
use std::path::Path;

#[test]
fn rustdoc_has_every_page_and_every_link_between_pages() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let read = |path: &Path| fs::read_to_string(root.join(path)).unwrap();
    let [modules, links] = ["src/manual/mod.rs", "src/manual/links.md"].map(|at| read(at.as_ref()));
    let files = fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().file_name());
    let files = files.map(|name| name.into_string().unwrap());
    let pages = Vec::from_iter(files.filter(|name| name.ends_with(".md")));
    assert!(!pages.is_empty());

    let paths = pages.iter().map(|page| Path::new("docs").join(page));
    for (path, text) in paths.chain(["README.md".into()]).map(|path| (path.clone(), read(&path))) {
        for page in &pages {
            assert!(modules.contains(&format!("{page:?}")), "src/manual/mod.rs lacks {page}");
            let is_inline =
                ["](", "](docs/"].iter().any(|to| text.contains(&format!("{to}{page}")));
            assert!(!is_inline, "{path:?} must link to {page} by reference, for rustdoc's sake");
        }
        for (label, _) in text.lines().filter_map(|line| line.strip_prefix('[')?.split_once("]: "))
        {
            assert!(links.contains(&format!("[{label}]: ")), "src/manual/links.md lacks {label}");
        }
    }
}
