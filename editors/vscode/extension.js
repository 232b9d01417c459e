// Starts `expert lsp`, and starts it again when its path is changed.
const vscode = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

async function start(watcher) {
  const command = vscode.workspace.getConfiguration("expert").get("path");
  client = new LanguageClient(
    "expert",
    "expert",
    { command, args: ["lsp"] },
    {
      documentSelector: ["file", "untitled"].map((scheme) => ({ scheme, language: "clips" })),
      initializationOptions: () => vscode.workspace.getConfiguration("expert"),
      synchronize: { configurationSection: "expert", fileEvents: watcher },
    },
  );
  try {
    await client.start();
  } catch {
    vscode.window.showErrorMessage(
      `"${command} lsp" did not start. Install expert with its lsp extra, and set expert.path to it.`,
    );
  }
}

exports.activate = (context) => {
  const watcher = vscode.workspace.createFileSystemWatcher("**/*.{clp,CLP,yaml,yml,txt,py}");
  const listener = vscode.workspace.onDidChangeConfiguration(async (change) => {
    if (change.affectsConfiguration("expert.path")) {
      await exports.deactivate();
      await start(watcher);
    }
  });
  context.subscriptions.push(watcher, listener);
  return start(watcher);
};

exports.deactivate = () => (client?.isRunning() ? client.stop() : undefined);
