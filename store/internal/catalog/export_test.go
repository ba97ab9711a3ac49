package catalog

const File, SaveAfter = catalogFile, saveAfter
