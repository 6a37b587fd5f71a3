// Bundles each widget into the Python package, or with --check fails if a bundle is stale.
import { existsSync, readFileSync } from "node:fs";
import { build } from "esbuild";

const check = process.argv.includes("--check");
const named = process.argv.slice(2).filter((argument) => argument !== "--check");
const widgets = named.length ? named : ["cohort", "rules"];

const { outputFiles = [] } = await build({
  entryPoints: widgets.map((widget) => ({ in: `js/${widget}/index.ts`, out: widget })),
  outdir: "idml_widget/widgets/static",
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2022",
  write: !check,
});

for (const { path, text } of outputFiles) {
  if (existsSync(path) && readFileSync(path, "utf8") === text) continue;
  console.error(`${path} is stale. Run "make bundle" and commit the result.`);
  process.exitCode = 1;
}
