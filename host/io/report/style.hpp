#pragma once

#include <string_view>

namespace flashcnn::report {

// Colours are bare RGB triples, so that a cell can add its own opacity.
inline constexpr std::string_view kStyle = R"css(
:root { color-scheme: light dark; --page: #f6f5f2; --card: #fff; --ink: #1b1d26; --faint: #646876;
  --line: #e3e1dc; --green: 16 135 105; --red: 214 60 70; --blue: 40 115 225; --amber: 205 115 10 }
@media (prefers-color-scheme: dark) {
  :root { --page: #14161f; --card: #1d202c; --ink: #ebecf1; --faint: #9ca1b2; --line: #303445;
    --green: 55 190 150; --red: 250 105 110; --blue: 95 165 255; --amber: 245 165 60 } }
.right, .test { --hue: var(--green) } .wrong { --hue: var(--red) }
.training { --hue: var(--blue) } .validation { --hue: var(--amber) }

* { box-sizing: border-box; margin: 0; print-color-adjust: exact }
body { background: var(--page); color: var(--ink); overflow-wrap: anywhere;
  font: 15px/1.5 Inter, system-ui, sans-serif }
header, main, footer { padding-inline: max(16px, (100% - 1040px) / 2) }
h1 { font-size: clamp(28px, 6vw, 48px); line-height: 1.1; letter-spacing: -.03em; margin-top: 48px }
h2 { font-size: 26px; letter-spacing: -.02em } h3 { font-size: 15px }
section { padding-top: 48px } ol, ul { list-style: none; padding: 0 }
code { font: 600 14px ui-monospace, Menlo, Consolas, monospace }
img { display: block; width: 100%; max-height: 320px; object-fit: contain; border-radius: 4px;
  image-rendering: pixelated; box-shadow: 0 0 0 1px #80808030 }
small, footer, summary, .lead { color: var(--faint) } footer { padding-block: 48px }
.lead { max-width: 46em; margin: 6px 0 18px } summary { cursor: pointer; margin: 10px 0 }
.card { background: var(--card); border: 1px solid var(--line); border-radius: 12px; padding: 18px;
  min-width: 0 }
.scroll { overflow-x: auto }

header { --faint: #a6abbd; color: #fff; padding-block: 20px 36px;
  background: radial-gradient(70% 120% at 100% 0, #3d2418, transparent),
    radial-gradient(70% 120% at 0 100%, #142a52, transparent), #0e1018 }
nav { display: flex; flex-wrap: wrap; gap: 4px 18px; font-size: 14px }
nav b { margin-right: auto; color: #f9a13c }
nav a { color: var(--faint); text-decoration: none } nav a:hover { color: #fff }
.banner { display: grid; grid-template-columns: repeat(16, 1fr); gap: 5px; margin: 26px 0 }
.statistics { display: grid; grid-template-columns: repeat(4, 1fr); gap: 16px; color: var(--faint) }
.statistics b { display: block; color: #fff; font-size: clamp(26px, 4vw, 40px); line-height: 1.2;
  letter-spacing: -.03em }
.statistics :first-child b { color: #f9a13c }

table { width: 100%; border-collapse: collapse; white-space: nowrap; text-align: right;
  font-variant-numeric: tabular-nums }
th, td { padding: 5px 8px } th:first-child { text-align: left }
tr + tr { border-top: 1px solid var(--line) }
tr:first-child th { color: var(--faint); font-weight: 500 }

.pair { display: grid; grid-template-columns: 1fr 1fr; gap: 16px }
.chart figcaption { display: flex; flex-wrap: wrap; gap: 0 14px; align-items: baseline;
  font-size: 13px; margin-bottom: 10px }
.chart h3 { margin-right: auto } .chart span::before { content: "● "; color: rgb(var(--hue)) }
svg { display: block } svg path { stroke: var(--line) }
svg text { fill: var(--faint); font-size: 12px; text-anchor: middle }
svg .y { text-anchor: end; dominant-baseline: middle }
svg polyline { fill: none; stroke: rgb(var(--hue)); stroke-width: 2.2; stroke-linejoin: round }
svg circle { fill: rgb(var(--hue)); stroke: var(--card); stroke-width: 1.5 }

.beside { display: flex; flex-wrap: wrap; gap: 16px }
.beside > * { flex: 1 1 260px } .beside > .scroll { flex: 3 1 auto }
.matrix { border-collapse: separate; border-spacing: 2px; text-align: center; font-size: 13px }
.matrix td { height: 34px; min-width: 24px; padding: 0 2px; border-radius: 5px;
  background: var(--page) }
.matrix td[class] { background: rgb(var(--hue) / calc(.08 + .52 * var(--share))) }
.matrix td:last-child { background: none; color: var(--faint); text-align: right }
.matrix tr th { color: var(--ink); font-weight: 600; padding: 2px; vertical-align: middle }
.matrix tbody tr th:first-child { color: var(--ink); font-weight: 600; text-align: right }
.matrix thead tr th { color: var(--ink); font-weight: 600; vertical-align: bottom }
.matrix span { display: inline-block; max-inline-size: 9em; overflow: hidden;
  text-overflow: ellipsis; vertical-align: bottom }
.sideways thead span { writing-mode: vertical-rl; rotate: 180deg }
.bars li { display: grid; grid-template-columns: 1fr auto; gap: 2px 12px; margin-top: 7px;
  font-variant-numeric: tabular-nums }
.bars i { grid-column: 1 / -1; height: 7px; border-radius: 4px;
  background: linear-gradient(90deg, rgb(var(--hue)) calc(100% * var(--share)), var(--line) 0) }

.gallery { display: grid; grid-template-columns: repeat(auto-fill, minmax(112px, 1fr)); gap: 10px }
.gallery .card { padding: 7px } .gallery b { color: rgb(var(--hue)) }
.gallery figcaption { display: grid; padding: 6px 3px 0; font-size: 14px; line-height: 1.35 }
.filters { --side: 100px; display: grid; gap: 12px;
  grid-template-columns: repeat(auto-fill, minmax(min(100%, var(--side) * var(--channels)), 1fr)) }
.filters.large { --side: 170px }
.filters div { display: grid; grid-auto-flow: column; grid-auto-columns: 1fr; gap: 2px }
.filters figcaption { text-align: center; color: var(--faint); font-size: 13px }
.large figcaption { color: var(--ink); font-size: 15px; font-weight: 600 }
.scale { display: flex; align-items: center; gap: 8px; margin-top: 8px;
  color: var(--faint); font-size: 12px }
.scale i { width: 110px; height: 7px; border-radius: 4px }

.journey { padding-block: 2px }
.journey > li { display: grid; grid-template-columns: 220px minmax(0, 1fr); gap: 8px 24px;
  padding: 16px 0 }
.journey > li + li { border-top: 1px solid var(--line) }
.journey p:not(.scale) { color: var(--faint); font-size: 13px }
.maps { display: grid; grid-template-columns: repeat(auto-fill, minmax(84px, 1fr)); gap: 4px }
.input { max-width: 168px } .strip { max-width: calc(var(--columns) * 42px) }
.strip img { max-height: none }

@media (max-width: 720px) {
  .banner { grid-template-columns: repeat(8, 1fr) } .statistics { grid-template-columns: 1fr 1fr }
  .pair, .journey > li { grid-template-columns: minmax(0, 1fr) }
  nav { column-gap: 12px; font-size: 12px } nav b, .chart h3 { width: 100% }
  .card { padding: 12px } table, table code { font-size: 12px } th, td { padding-inline: 4px }
  .matrix { font-size: 10px; border-spacing: 1px }
  .matrix td { height: 26px; min-width: 20px; padding: 0 1px }
  .gallery { grid-template-columns: repeat(auto-fill, minmax(80px, 1fr)); gap: 4px }
  .gallery .card { padding: 4px } .gallery small { font-size: 10px }
  .filters { --side: 64px } .filters.large { --side: 92px }
  .maps { grid-template-columns: repeat(4, 1fr) } }
@media print { nav { display: none } figure, .journey > li { break-inside: avoid } }
)css";

}  // namespace flashcnn::report
