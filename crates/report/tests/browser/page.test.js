// The pages of `ssd train` and `ssd report` in a real browser. `run` calls this in a scratch folder.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { after, before, test } from "node:test";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const MARKUP = `</script><img src=x onerror="window.injected=1"><b>&amp;</b>`;
const folder = mkdtempSync("pages-");
const ssd = (line) => execFileSync(process.env.SSD, line.split(" "), { cwd: folder, stdio: "pipe" });
let browser;

before(async () => {
  const executablePath = process.env.CHROMIUM ?? execFileSync("which", ["chromium"]).toString().trim();
  // SwiftShader is WebGL in software.
  browser = await chromium.launch({ executablePath, args: ["--use-angle=swiftshader", "--enable-unsafe-swiftshader"] });
});
after(() => browser.close());

// Opens a page offline, runs `check`, and fails on any error or request.
async function visit(file, name, check, { colorScheme = "light", script } = {}) {
  const page = await browser.newPage({ offline: true, colorScheme, viewport: { width: 1200, height: 900 } });
  const [url, faults] = [pathToFileURL(`${folder}/${file}`).href, []];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => !script && message.type() === "error" && faults.push(message.text()));
  page.on("request", (request) => request.url() !== url && faults.push(request.url()));
  if (script) await page.addInitScript(script);
  await page.goto(url);
  await check(page);
  await page.screenshot({ path: `${name}.png`, fullPage: true });
  assert.deepEqual(faults, []);
  await page.close();
}

// Counts the viewer's pixels on the screen: all that differ from the background, the red ones and the green ones.
async function pixels(page) {
  const png = await page.locator("#viewer canvas").screenshot();
  return page.evaluate(async (base64) => {
    const image = new Image();
    image.src = `data:image/png;base64,${base64}`;
    await image.decode();
    const context = new OffscreenCanvas(image.width, image.height).getContext("2d");
    context.drawImage(image, 0, 0);
    const { data } = context.getImageData(4, 4, image.width - 8, image.height - 8);
    const counts = { drawn: 0, red: 0, green: 0 };
    for (let at = 0; at < data.length; at += 4) {
      const [r, g, b] = data.subarray(at, at + 3);
      counts.drawn += Math.abs(r - data[0]) + Math.abs(g - data[1]) + Math.abs(b - data[2]) > 30;
      counts.red += r > 2 * Math.max(g, b) + 30;
      counts.green += g > 1.5 * Math.max(r, b) + 20;
    }
    return counts;
  }, png.toString("base64"));
}

const column = (page, number) => page.locator(`#gallery td:nth-child(${number})`).allTextContents();
const caption = (page) => page.locator("#caption").textContent();

test("a run's page has curves and coverage, sorts, overlays references and plays the path", async () => {
  ssd("train --out run --device cpu --set run.steps=150 --set run.batch=16 --set run.log_every=10 --set run.validate_every=50 --set run.validation_samples=40");
  await visit("run/report.html", "run", async (page) => {
    for (const title of ["Loss", "Validation matching", "COV-R"]) {
      assert.ok((await page.locator(`svg[aria-label*="${title}"] polyline`).count()) >= 2, title);
    }
    const heading = page.locator("#gallery th", { hasText: "MAT-R" });
    for (const sign of [1, -1]) {
      await heading.click();
      const scores = (await column(page, 5)).map(Number);
      assert.deepEqual(scores, scores.toSorted((a, b) => sign * (a - b)));
    }
    await page.locator("#gallery tbody tr").last().click();
    assert.ok((await caption(page)).startsWith(`${(await column(page, 1)).at(-1)}: `));

    const overlaid = await pixels(page);
    await page.locator("#overlay input").uncheck();
    const alone = await pixels(page);
    assert.ok(alone.drawn > 1000 && overlaid.green > alone.green + 200, JSON.stringify({ alone, overlaid }));

    await page.locator("#frame").fill("0");
    assert.match(await caption(page), /the prior$/);
    const prior = await pixels(page);
    assert.ok(prior.drawn > 500 && prior.drawn !== alone.drawn);
    await page.locator("#play").click();
    await page.locator("#caption", { hasText: "from the nearest reference" }).waitFor();
    assert.deepEqual(await pixels(page), alone);
    await page.locator("#overlay input").check();
  });
});

test("a title with markup stays text, with references and without", async () => {
  writeFileSync(`${folder}/in.smi`, "OC(=O)CCO first\nCCCCC second\n");
  ssd("generate in.smi -n 4 -o made.sdf --device cpu");
  writeFileSync(`${folder}/<i>.sdf`, readFileSync(`${folder}/made.sdf`, "utf8").replaceAll(/^first$/gm, MARKUP));
  for (const [name, options, colorScheme] of [["file", "", "dark"], ["scored", " --reference <i>.sdf", "light"]]) {
    ssd(`report <i>.sdf -o ${name}.html${options}`);
    const check = async (page) => {
      assert.deepEqual(await column(page, 1), [MARKUP, "second"]);
      assert.ok((await caption(page)).startsWith(MARKUP));
      assert.equal(await page.title(), "<i>.sdf");
      assert.equal(await page.locator("img, b, i").count(), 0);
      assert.equal(await page.evaluate(() => window.injected), undefined);
      // Only the first molecule has oxygen.
      assert.ok((await pixels(page)).red > 200);
      await page.locator("#gallery tbody tr").last().press("Enter");
      await page.locator("#pose").selectOption("all");
      const pentane = await pixels(page);
      assert.ok(pentane.red === 0 && pentane.drawn > 1000);
    };
    await visit(`${name}.html`, name, check, { colorScheme });
  }
});

test("a whole-molecule run's page shows its samples", async () => {
  ssd("train ssd-flow --out flow --device cpu --set run.steps=20 --set run.batch=8 --set run.log_every=5 --set run.validate_every=10 --set run.validation_samples=4 --set sampler.steps=5");
  ssd("report flow -o flow.html --molecules 5 --device cpu");
  await visit("flow.html", "flow", async (page) => {
    assert.equal((await column(page, 1)).length, 5);
    assert.equal(await page.locator('svg[aria-label*="Validation stability"]').count(), 1);
    assert.ok((await pixels(page)).drawn > 500);
  });
});

test("without WebGL, the page says so and its table still sorts", async () => {
  ssd("report -o built-in.html --molecules 3 --device cpu");
  const script = "HTMLCanvasElement.prototype.getContext = OffscreenCanvas.prototype.getContext = () => null";
  const check = async (page) => {
    assert.match(await page.locator("#viewer").textContent(), /needs WebGL/);
    await page.locator("#gallery th").first().click();
    assert.equal(await page.locator("th[aria-sort]").count(), 1);
  };
  await visit("built-in.html", "no-webgl", check, { script });
});

test("a study's page has verdicts and plots", { skip: !process.env.STUDY }, async () => {
  execFileSync(process.env.SSD, ["report", process.env.STUDY, "-o", `${folder}/study.html`]);
  await visit("study.html", "study", async (page) => {
    assert.ok((await page.locator("th", { hasText: "verdict" }).count()) > 0);
    assert.ok((await page.locator("figure svg circle").count()) > 0);
  });
});
