mod coverage;
mod damage;
mod fixture;
mod frames;
mod groups;
mod totals;
mod version_1;
