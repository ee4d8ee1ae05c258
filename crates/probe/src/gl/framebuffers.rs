//! A context's framebuffers. The draws and clears on one of them in a row are a pass.

use rustc_hash::FxHashMap;

use crate::catalog::{Catalog, PassSite};

pub struct Framebuffers {
    pub bound: u32,
    labels: FxHashMap<u32, String>,
    sites: FxHashMap<u32, &'static PassSite>,
    /// The next draw starts a pass.
    pub changed: bool,
}

impl Framebuffers {
    pub fn new() -> Self {
        Self { bound: 0, labels: FxHashMap::default(), sites: FxHashMap::default(), changed: true }
    }

    pub fn bind(&mut self, framebuffer: u32) {
        self.changed |= std::mem::replace(&mut self.bound, framebuffer) != framebuffer;
    }

    pub fn label(&mut self, framebuffer: u32, label: Option<String>) {
        self.sites.remove(&framebuffer);
        self.labels.remove(&framebuffer);
        self.labels.extend(label.map(|label| (framebuffer, label)));
    }

    pub fn delete(&mut self, framebuffer: u32) {
        self.label(framebuffer, None);
        if framebuffer == self.bound {
            self.bind(0);
        }
    }

    pub fn pass(&mut self, catalog: &Catalog) -> &'static PassSite {
        self.sites.entry(self.bound).or_insert_with(|| {
            let name = self.labels.get(&self.bound).cloned().unwrap_or_else(|| match self.bound {
                0 => "default framebuffer".into(),
                number => format!("framebuffer {number}"),
            });
            catalog.pass_site(Some(&name), 0, 0)
        })
    }
}
