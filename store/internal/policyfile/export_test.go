package policyfile

const MarkFile = markFile
