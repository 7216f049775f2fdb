// Runs in Firefox's own window. Gathers what the console says of pages opened from files, and what those ask for.

const log = (window.pageLog = {messages: [], requests: []});

Services.console.registerListener(({message}) => {
    if (message.includes("file://") || message.includes("Content-Security-Policy")) log.messages.push(message);
});

Services.obs.addObserver(subject => {
    const {URI, loadInfo} = subject.QueryInterface(Ci.nsIChannel);
    if (loadInfo.triggeringPrincipal.schemeIs("file")) log.requests.push(URI.spec);
}, "http-on-opening-request");
